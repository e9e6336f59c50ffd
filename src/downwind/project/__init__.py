"""Two revisions of a dbt project or of SQL scripts, as tables and their SQL."""
