"""The findings that `--write` has recorded: reading them, resolving one, and clearing those of closed requests."""
