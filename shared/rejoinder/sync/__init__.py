"""An edge apart from HTTP: following the server, the RAM and disk caches, and feedback."""
