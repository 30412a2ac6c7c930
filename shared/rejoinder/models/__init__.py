"""The default networks, as every part of Rejoinder runs them."""
