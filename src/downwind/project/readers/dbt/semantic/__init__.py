"""dbt's semantic layer. Each metric becomes a query, so that the SQL analysis compares it like any model."""
