"""One module for each command, or for a few that share options. Each has `register_commands`."""
