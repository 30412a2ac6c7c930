"""Turns an owner's files into a release, and measures releases. Only this package has torch."""
