"""Measuring a release on files that it was not built from."""
