"""The laws of expressions, which give one value for each row."""
