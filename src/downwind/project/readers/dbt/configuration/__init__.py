"""A project's YAML: its packages, profile, configs and properties."""
