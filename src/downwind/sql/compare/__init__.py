"""Two revisions in canonical form: what differs, why, and which tables that reaches.

Readers are analysed at the head revision, parents first, until the change stops.

- A column that is read in a filter, an inner join, a grouping or a `DISTINCT` affects the reader's rows. One that is
  read in a window or a scalar subquery affects the columns that use it. So does a group key that follows from another,
  such as a name beside the unique id that its table is joined on.
- A change on the optional side of a `LEFT JOIN` affects only that side's columns, if the side is unique on the join
  key. That is shown by `GROUP BY`, `DISTINCT`, `DISTINCT ON`, `row_number() = 1` or `LIMIT 1`, up to 16 models
  upstream, or by a declared key such as a `unique` test. Without a proof the join may repeat rows, and all columns are
  affected: a `unique` test on a join key makes reports narrower. One case is assumed: a join on `id`, or on `user_id`
  of `users`, that is removed along with the columns that it gave is taken to have repeated no rows.
- A rename stops at a reader that is fixed in the same change.
- A wider integer type affects the columns whose type follows from it, and not the joins or filters that read it.
- Each variant of an incremental model is compared with its counterpart.
- A Python model depends on all that it reads. A macro that cannot be expanded depends on its arguments.

A model that cannot be rendered or parsed is one gap, and only if the change reaches it. All that is downstream of it is
then taken as affected, unless the change only adds columns. A stray comma before `FROM` or another clause counts as not
parsing, in the dialects that refuse one. Two cases are told from the words alone, and are no gap:

- The SQL is not edited, its parents keep their rows, and it neither names a column that differs nor takes one by `*`.
- One variant parses on neither side, another is edited in the same way, and what only the first says names no column
  that may differ. The model is then compared by the variants that parse.

A comment, or a new column that nothing reads, affects no existing column. `tests/project/test_invariants.py` holds that
on whole projects, and takes more of them from `REAL_PROJECTS`.

The cost follows the change.

Only the edited models, the readers that the change reaches and their parents are parsed. Further ancestors are read for
the columns behind a `*`, and for a key when the change touches a grouping or the optional side of a join. An edited
model that seems to differ is compared again with the costlier laws, and with the parents whose SQL or types may settle
it. The other parents of a model that only passes a change on stay unread where they have no say, and no key is proved
for a lookup that brings only the same change of rows (`compare/passing.py`).

Readers that are costly to find, as jobs are, are looked for only below a table that turns out to differ. If that shows
that a table was judged before one of its parents, the comparison starts again with all the readers known.

On Linux, when 48 or more models of one level are reached, as by an edit to a macro, downwind forks worker processes to
render and compare them: one for every 24 models, up to the number of cores it may use. On other systems, in a daemon
process, or if a worker cannot start or dies, the work is done in the one process, with the same result.
"""
