"""Several dbt projects of one repository, read as one graph."""
