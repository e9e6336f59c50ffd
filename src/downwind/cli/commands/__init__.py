"""One module for each subcommand. It defines `command`, and imports what it needs when it runs."""
