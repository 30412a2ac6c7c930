"""Makes corrections, for the server and for the build. A device only applies them."""
