"""Asks the warehouses about each table. Nothing here judges."""
