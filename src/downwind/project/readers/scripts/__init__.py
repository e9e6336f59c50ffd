"""Reads pipelines that are kept as plain SQL files.

Every `.sql`, `.hql` and `.ddl` file is read, in natural order (`V9` before `V10`), except undo migrations
(`*.down.sql`, `U1__*`, `revert/` beside `deploy/`, and what follows `-- +goose Down`, `-- migrate:down` or the like). A
table is named as the script writes it. If two folders each declare it, as migrations and a dump do, the edited one
counts, and it may have more columns than that one lists.

- `CREATE TABLE AS`, `CREATE VIEW`, `SELECT INTO`: The query builds the table.
- `CREATE TABLE (...)`, `ALTER TABLE`: Declares, adds, drops, renames or retypes columns, also of a table that no script
  creates.
- `INSERT`, `MERGE`, `UPDATE`, `DELETE`: Each is compared as the query of the rows and columns that it writes. An
  `UPDATE` that only fills a new column is part of adding it.
- `DROP TABLE`: Drops it, if the statement is new and the script does not create it again.
- A query alone in a file: Builds the table with the file's name. `lending/loans/query.sql` builds `lending.loans`, and
  so does `view.sql`, `script.sql` or the like; `checks.sql` beside it builds nothing. Files that would share a name get
  their folders in front, as in `eu.totals` and `us.totals`.
- Temporary tables: Part of the statements that read them.
- `SET`, `DECLARE`, `USE`: Part of the statements that use them.
- `DROP SCHEMA ... CASCADE`, or a schema's new name: A gap, unless the script creates that schema again.
- Grants, indexes, transactions, maintenance: Ignored.
- Procedures, calls and anything else: A gap if it changed, or names a table that the change reaches.

Airflow's `{{ ds }}`, `params`, `var` and `macros`, and Spark's `${name}`, are treated as unknown values that are the
same at both revisions, unless `vars` gives a value.

A change is followed from a dbt model into a script that reads it, and from a script into the dbt source that names its
table. Each side keeps its own dialect: the scripts have dbt's unless they plainly show another. Scripts under `docs`
and `tests`, and files that call `ref()`, are not read.

This is when a name in the SQL, or a source, means the other side's table:

- `analytics.orders`: That is where it is built. Where no profile says so, it is enough that one dbt model is called
  `orders` and its custom schema does not disagree.
- `orders`, or `{{ params.schema }}.orders`: One table has that name.
- A script's `orders`, as a dbt source: The source is in the default schema, such as `public`. In another schema it is a
  gap when the table changes.

An edit to a script that builds the same table as a dbt model is a gap.
"""
