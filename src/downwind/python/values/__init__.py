"""What an expression can be known to be."""
