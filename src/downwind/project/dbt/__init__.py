"""Reads a dbt project with no warehouse and no dbt."""
