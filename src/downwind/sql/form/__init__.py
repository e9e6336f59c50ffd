"""The canonical form of a query, and the laws that give equal queries one form.

Each query is reduced to a canonical form, which is one fixed way of writing it. The form has two parts.

- The rows are described by what the query reads and by the conditions that it applies, in no particular order. Each
  thing that it reads is called a member. A member is a table, or a subquery that a filter cannot freely move into, such
  as a grouping, a union, a limit or the optional side of a join.
- The columns are expressions over those members, in which every CTE, subquery and alias has been written out.

Two queries that differ only in the following have the same form, and raise nothing.

- Names: CTE, table and inner column aliases; qualified or bare columns; letter case, where the dialect ignores it.
- Structure: Inlining or extracting a CTE; order of the select list; dead columns; expanded stars; ordinals and `GROUP
  BY ALL`.
- Constants: Sums and products of literals; a day plus an interval, in a comparison; a whole number or some days moved
  across a comparison; `date_trunc` or a range of days; a branch that is never taken, if it has no say in the type and
  the model's template reads no variable.
- Filters: A condition that the others imply; a copy of one across a join key; a column or the whole number that it must
  equal; `LIMIT 0` or a filter that no row meets; order of conditions; `WHERE`, an inner `ON`, an import CTE or `HAVING`
  on a key; `QUALIFY` or a subquery; before or after a window, on its partition key.
- Joins: Their order; `USING` or `ON`; `RIGHT` or `LEFT`; `IN` or `EXISTS`; an anti-join or `NOT EXISTS`; an unused left
  join on a key; a left join that a later filter makes inner; `IN` or `EXISTS` as a join to the distinct keys; a
  correlated `SUM`, `MIN`, `MAX` or `AVG` as a join to the totals by key; either of two joined columns of one type.
- Sets: A `DISTINCT` before another, before a `UNION`, or on a key that cannot be NULL; order and nesting of `UNION ALL`
  branches; a filter or calculation after them or in each, where their types agree; `DISTINCT` or `GROUP BY`; `DISTINCT
  ON` or `row_number() = 1`; a group key that another key picks out.
- Expressions: Operand order; `n > 3` or `n >= 4` for a whole number; spellings of casts, functions and days; `100` or
  `100.0` in a DuckDB division; a cast to the same type; `FILTER`; default arguments and frames; named windows; `1 = 1`.
- Conditionals: Any arrangement of `CASE`, `IF`, `COALESCE`, `NULLIF`, `IN`, `BETWEEN`, `AND`, `OR` and `NOT` that gives
  the same result for every outcome of its tests, NULL included (up to 256 combinations).
- Across models: A CTE extracted to a new model, or a calculation moved to a parent (up to 12 parents, 4 deep).
"""
