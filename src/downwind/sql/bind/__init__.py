"""Syntax trees to the canonical form: what each name and clause means.

Binding is one recursion over several files. `Scope` carries its two entry points, so that the files need no cycle.

A model will not build if it reads a missing column or a deleted model, if a name becomes ambiguous, repeated or
ungrouped, or if the branches of a union no longer match. Its descendants will not build either.

This is said only when it is certain. Names are resolved by each dialect's own rules: in BigQuery, the alias of an
`UNNEST` hides a column of its name, and the fields of a struct element need no qualifier; in Snowflake, a join may use
an alias of the select list. Where a name could still mean something, there is no claim:

- beside an `UNNEST` whose elements are of unknown type, or a Postgres or DuckDB table function with a list of names;
- beside a column that the warehouse names, such as an unaliased `count(*)` or a pivot's;
- in a CTE that nothing reads, except in Postgres, Trino and T-SQL, which check it.

In the first two, a column that the base could read and the head has lost is still known to be missing.

A `*` over a table whose columns are not known is compared without being expanded, also through `EXCEPT`, `REPLACE` and
`RENAME`. Replacing such a star with a list is a gap, since the list may leave something out. If a name could be either
an alias from the select list or an unknown column, it is taken as the alias, unless the query shows elsewhere that the
table has it.

A source's columns from a catalog expand a `*`, but the catalog may be out of date: a model that starts to read a column
that it does not list is not called broken.
"""
