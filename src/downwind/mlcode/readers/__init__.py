"""Each language or service that a model can be written in."""
