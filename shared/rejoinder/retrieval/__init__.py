"""One call, with a module for each stage. pipeline.py shows them in order."""
