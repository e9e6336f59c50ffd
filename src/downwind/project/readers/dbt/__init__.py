"""Reads a dbt project with no warehouse and no dbt."""

PROJECT_FILE = "dbt_project.yml"
