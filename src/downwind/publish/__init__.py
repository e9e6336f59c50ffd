"""Sends a finished report to the catalog, a pull request or chat."""
