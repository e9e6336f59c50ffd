"""SQLMesh projects, read from their files. SQLMesh itself is not needed, and none of their Python is run.

A folder with `models` and with settings that hold `model_defaults` is a SQLMesh project. downwind reads its files and
runs none of them. Names, kinds and dialects come from each `MODEL` block and from the settings. The tests compare the
names of models, and the rows of their expanded SQL, with those of SQLMesh 0.236 on DuckDB. Python models, seeds,
`@STAR` and incremental kinds follow SQLMesh's source, and were not run beside it.

- Variables, blueprints, Jinja, `@DEF`, `@EACH`, `@STAR`, `@AND`, `@OR`, `@SAFE_DIV` and its kin: They are expanded, so
  a refactor raises nothing.
- A Python macro, a date such as `@start_ds`, or an `@IF` that only a run decides: It is an unknown function of its
  arguments, which changes when its code does.
- A Python model: Any column may change when its code does, or what it uses of the project's other Python files, or a
  table that its strings name.
- A seed: By the values of each column.
- A kind with its properties, and the statements around the query: An edit changes the rows. Audits, schedules, grants
  and indexes do not, and nor do partitions unless they expire or a run replaces them.
- `@UNION`, `@PIVOT`, `@DEDUPLICATE`, `@DATE_SPINE`, `@REDUCE`, `@FILTER`, `@SQL`, or Jinja that branches on the run:
  The model is a gap when a change reaches it.
- An edit to `config.py`, or to a key such as `before_all`: It is a gap. So is an edit to another gateway's value of a
  variable that is part of a name, and another engine or database for the production gateway, or else the default one.
"""

FILE_NAMES = ("config.yaml", "config.yml", "config.py", "sqlmesh.yaml", "sqlmesh.yml")
MARK = "model_defaults"  # SQLMesh refuses settings without it
