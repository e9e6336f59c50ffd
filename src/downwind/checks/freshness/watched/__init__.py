"""The tables to check, and what the lineage, the settings, dbt and their SQL say of them."""
