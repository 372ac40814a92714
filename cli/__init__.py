"""The `swaylens` command. Subcommands import their dependencies lazily, so that `--help` is fast."""
