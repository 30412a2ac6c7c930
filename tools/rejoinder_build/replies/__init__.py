"""Which logged turns become replies, and in what form."""
