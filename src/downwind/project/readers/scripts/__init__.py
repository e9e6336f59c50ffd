"""Reads pipelines that are kept as plain SQL files."""
