"""Scripts and notebooks as syntax, and the files that they refer to."""
