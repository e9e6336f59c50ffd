"""Gives an ML model both sides' rows, and compares its answers."""
