"""Jinja from a pull request: rendered within bounds, with what cannot be known left symbolic."""
