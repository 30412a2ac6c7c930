"""Following the server: fetching, and the RAM and disk caches."""
