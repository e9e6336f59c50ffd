"""The files of a revision, from git or from disk."""
