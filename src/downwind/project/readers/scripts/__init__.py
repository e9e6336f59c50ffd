"""Reads pipelines that are kept as plain SQL files.

Every `.sql`, `.hql` and `.ddl` file is read, in natural order (`V9` before `V10`), except undo migrations
(`*.down.sql`, `U1__*`, `revert/` beside `deploy/`, and what follows `-- +goose Down`, `-- Down` or the like). A
table is named as the script writes it. If two folders each declare it, as migrations and a dump do, the edited one
counts, and it may have more columns than that one lists. A later migration's view replaces an earlier one's.

To delete a script that only declares a table drops nothing, and gets a note. It does count as a drop if most of its
columns come back under another name, if the script boots a database, or if a tool such as Atlas or a `.sqlproj` makes
the database match the files.

SQL under `tests` is not read, unless it has no sample rows and a file that is no test names it. Nor is a script that
has sample rows and builds nothing, if a compose file for tests mounts it in `docker-entrypoint-initdb.d`, none that may
be production's does, and nothing else names it. Another such script gives way only for the tables that a query or a
migration also creates, since it may be the only schema there is.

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
- `SET`, `DECLARE`, `\\set`, temporary functions: Part of the statements that use them. A setting counts if it can
  change results, as a time zone can. `USE` and `search_path` count where a name leaves out what they supply.
- `IF`, loops and exception handlers: Their conditions are part of the statements inside them.
- Procedures, tasks and `DO` blocks in SQL: Their statements count as the script's. An edit to a name, a parameter or a
  schedule is a gap.
- `EXPORT DATA`, `UNLOAD`, `COPY ... TO`, `COPY INTO @stage`: Builds a table that the file's path names. Other SQL or
  settings that spell that name are a gap when it changes.
- `RENAME`, or `SWAP WITH` a table that the script has built: The table has the rows of the one that takes its name.
- `DROP SCHEMA`, or a schema's new name: A gap, unless the script creates that schema again.
- Grants, indexes, transactions, maintenance, assertions and the rows of `schema_migrations`: Ignored.
- Functions, triggers, calls, dynamic SQL and anything else: A gap if it changed, or names a table that the change
  reaches. A function that writes nothing, and that no file of the base names, is new and no gap.

Airflow's `{{ ds }}`, `params`, `var` and `macros`, and Spark's `${name}`, are treated as unknown values that are the
same at both revisions, unless `vars` gives a value.

A change is followed from a dbt model into a script that reads it, and from a script into the dbt source that names its
table. Each side keeps its own dialect: the scripts have dbt's unless they plainly show another. There, scripts under
`docs`, and files that call `ref()`, are not read.

This is when a name in the SQL, or a source, means the other side's table:

- `analytics.orders`: That is where it is built. Where no profile says so, it is enough that one dbt model is called
  `orders` and its custom schema does not disagree.
- `orders`, or `{{ params.schema }}.orders`: One table has that name.
- A script's `orders`, as a dbt source: The source is in the default schema, such as `public`. In another schema it is a
  gap when the table changes.

An edit to a script that builds the same table as a dbt model is a gap.
"""
