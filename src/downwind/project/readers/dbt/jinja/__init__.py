"""dbt's templates, and the names that it gives them."""
