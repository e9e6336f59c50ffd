"""Which tables a project defines, what they are called, and their SQL."""
