"""Reads a dbt project with no warehouse and no dbt.

This is how each feature is read:

- Table names: `ref`, `source`, and names written out with their schema.
- Macros: Those of the project and its installed or local packages are run, with `adapter.dispatch` and overrides of
  `ref` and `generate_schema_name`.
- dbt's cross-database macros, common `dbt_utils` macros: Built in, so the package need not be installed.
- `is_incremental()`, `flags.FULL_REFRESH`: Both sides are compared.
- `target.name`: If the profile has no production target and none is set, branches for production are compared too.
- `target.profile_name`: The `profile` in `dbt_project.yml`, with or without a `profiles.yml`.
- `target.database`, `target.schema`: With no production target, a branch on one is compared both ways.
- `env_var`: The environment is never read. The default is used, and a branch on the value is compared both ways,
  whatever the operator, up to 32 branches in a model.
- `var`: From `vars`, `vars.yml`, `dbt_project.yml` or the default; otherwise an unknown value that is the same on both
  sides. An edit in a branch that a default skips is compared all the same, unless `vars` gives the variable.
- `enabled`: A model that only defaults switch off is compared as if it were on. One that says `false`, or that `vars`
  switches off, is not.
- Configs: From `dbt_project.yml`, YAML and `config()`. Becoming incremental is a change of rows. So is another
  `unique_key` or strategy, but not one that the adapter would use anyway. A key with a `+` counts only in
  `dbt_project.yml`, as in dbt.
- Hooks, `sql_header`, `run_query`: A statement changes a table's rows if it writes some, computes a table, or sets a
  variable or the time zone. So does a macro of the project that may write, and that only a run could expand.
- Ephemeral and versioned models, snapshots: Tables like any other. A version is named `users_v2`. With `check_cols:
  all`, every column decides a snapshot's rows. One that moves to another table loses its history.
- Seeds: Compared by column. Reordering rows or columns is no change, nor is `1.50` for `1.5` or declaring the type
  that dbt infers. A column of distinct values is a key. A source that names a seed or model is that table.
- Sources: Named `raw.orders`. Declaring, renaming or removing one does nothing to its table. Columns come from
  `target/catalog.json`, the catalog, or YAML, whose types count once they are merged; with none, `*` is compared
  without being expanded.
- Enforced contracts: A table's columns take the contract's types. Adding or removing a contract changes only the
  numbers that it may round, as a bare `NUMBER` does on Snowflake. A view's values never change.
- Microbatch models: A parent's `event_time` decides their rows, unless they call `.render()` on that parent.
- Functions: An edit to the body or the signature changes each column that calls it through `function()`.
- `.sql.j2`, `.sql.jinja`, `.sql.jinja2`: Read as `.sql` under the flag `allow_jinja_file_extensions`, and likewise for
  `.md`.
- Exposures: Those of both revisions are reached, since editing the YAML does not move a dashboard.
- Python models: Any change but to comments, docstrings or layout is a change of the whole table.
- `unique` tests, key constraints: Show that a join adds no rows, unless the test has a `where` or only warns.

When a macro, a variable or a YAML entry changes, downwind renders only the models that could use it, and the models
that those affect.

A macro that is not installed, or that queries the warehouse, becomes an opaque call such as
`macro__dbt_utils__unpivot(...)`. The rest of the model is still analysed. The call depends on every column and table
that its arguments name, and for a project macro on those that its code names. It compares equal while its arguments,
its code and the variables that it reads are untouched.

These changes cannot be compared, so each is reported as a gap.

- A template that does not render, if the change can reach it: Its SQL is not known.
- YAML that does not parse, edited or not: Its entries, exposures among them, are not known.
- A YAML key or a config that downwind does not know: It may affect data. Another tool's, such as `dagster_*`, is no
  gap.
- A new call of a macro that nothing here defines, or a new `ref` that only a missing package could have: It is a typing
  error, or needs `dbt deps`.
- One of several definitions of a model, when another is in use: Only one can be built.
- A naming macro that branches on the target, with no production target: Production may name its tables differently.
- A new version of a package that the project uses: Only one version is on disk. Compile both revisions and give the
  manifests.
- A value that is looked up by a variable, or that YAML chooses by the environment: Only its default is rendered.
- A package is removed while a model uses it: The model no longer builds, unless another package installs that one.
- Another adapter, database or schema for production in `profiles.yml`: Every table moves.
- An edited model, in the change that first names an adapter other than the guess: Its SQL was read in the guessed
  dialect.
- A new column in a table that is unpivoted by a macro, or whose listed columns a macro makes into one value: Only the
  warehouse could render it.
- A change that reaches or removes a saved query's export: The readers of that table are not followed.
- A materialization, a macro that dbt itself calls, a macro or run hook that writes, or a function that a run hook
  creates: It shapes tables from outside their SQL.
- An edited dbt function that SQL calls by its plain name, or that no model calls: Its callers are not known.
- An `env_var` with a default is renamed or removed: Its value where dbt runs is not known.
- A submodule that changed, or that holds part of the project: Its files are not in the repository.

`profiles.yml` is looked for as dbt does: in `DBT_PROFILES_DIR` if that is set, else in the project and then in
`~/.dbt`. If none of those has the project's profile, the project's own folder, its `profile`, `profiles`, `.dbt` and
`ci` folders and its parent are tried. Only the adapter, database and schema are read. Without a profile, the database
and schema are not known, so tables are matched to the catalog by the rest of their names.

A guess starts from what SQLFluff, SQLMesh, a `dbt-` requirement, a Databricks bundle, Dataform or Airflow's operators
say, and from the look of the SQL. If some statements do not parse in that dialect, the one that parses the most is
taken.

The base's profile and dialect serve both revisions, and a guess goes by the base's SQL. Otherwise a change could choose
a dialect in which its edit is a comment. A profile that git does not track is your own, and is used.

`changes` says what stops a build, `manifest.py` what compiled manifests give, and `members.py` how several projects are
joined.
"""

PROJECT_FILE = "dbt_project.yml"
