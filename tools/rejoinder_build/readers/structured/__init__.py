"""JSON and YAML files, which are told apart by their keys."""
