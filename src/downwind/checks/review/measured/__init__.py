"""What `--measure` adds to a review."""
