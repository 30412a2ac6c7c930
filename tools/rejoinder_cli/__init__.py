"""The `rejoinder` command. Each subcommand imports the package that it needs only when run."""
