"""What differs between two revisions of a project.

Besides SQL that reads a missing column or table, these are reported. Each is claimed only if the base did not have it.

- `model-broken`: A query with more or fewer columns than its enforced contract, or a cast to another kind of type than
  the contract's.
- `model-broken`: No column for a `unique_key`, a snapshot's `updated_at` or `check_cols`, or the `event_time` of a
  microbatch model or its parent.
- `test-broken`: A generic, singular or unit test that names a missing column, or a unit test with no rows for one of
  its model's inputs.
- `project-broken`: Two models of one name or one table; a macro, a source or a table's YAML entry that is written
  twice; an exposure or a unit test of a missing model; or a `ref` that `access` forbids.
- `full-refresh-needed`: An incremental model that loses a column, or gains one that a reader names, while
  `on_schema_change` is `ignore`; or that does either while it is `fail`.

A failing test or a refused project is rated like a model that will not build, and reaches nothing further, since it
changes no value. `full-refresh-needed` is at most medium.

The generic tests that are read are dbt's own, the project's own, and the columns that those of `dbt_utils` and
`dbt_expectations` are given. Tests on sources are not read. A contract's type is held only against a column that the
model itself casts. From manifests, unit tests are not read, and dbt has already refused a broken project.

The test suite builds the base and then the head of each kind with dbt 1.12, on DuckDB, and checks that dbt fails
exactly when the review says so. Rounding, functions and variables are checked by their values on PostgreSQL.
"""
