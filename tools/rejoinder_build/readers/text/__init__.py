"""Text files, which are told apart by the shape of their lines."""
