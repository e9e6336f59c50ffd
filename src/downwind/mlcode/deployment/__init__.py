"""Whether a model is in use, and whose it is."""
