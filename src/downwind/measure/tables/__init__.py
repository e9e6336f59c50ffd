"""Runs both sides of a table on the warehouse, and compares them."""
