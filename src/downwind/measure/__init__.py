"""Runs both sides of a change on the warehouse, and scores the ML models on each."""
