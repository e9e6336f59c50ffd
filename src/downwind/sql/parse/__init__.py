"""SQL text to syntax trees. This is the only package that calls a parser."""
