"""Reviews of SQL that is long in one way, each at two sizes. Work that is linear takes at most four times as long."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.measure import Change, compare, ratio, review
from tests.support.repos import dbt_files, pull_request


def edited(query: Callable[[int], str], size: int) -> Change:
    """A model whose list gets one more member."""
    return dbt_files({"models/a.sql": query(size)}), {"models/a.sql": query(size + 1)}


def in_list(size: int) -> str:
    return f"select id from raw.t where id in ({', '.join(map(str, range(size)))})"


def case_arms(size: int) -> str:
    arms = "\n".join(f"when id = {n} then 'name {n}'" for n in range(size))
    return f"select id, case {arms} end as name from raw.t"


def joins(size: int) -> str:
    joined = "\n".join(f"left join raw.t{n} on t{n}.id = t.id" for n in range(size))
    return f"select t.id, {', '.join(f't{n}.c{n}' for n in range(size))} from raw.t {joined}"


def migrations(size: int) -> Change:
    files = {"V0__start.sql": "create table t (id int, amt int); create view v as select id, amt from t;"}
    for n in range(1, size):
        files[f"V{n}__add.sql"] = f"alter table t add column c{n} int; update t set c{n} = amt + {n};"
    return files, {f"V{size}__drop.sql": "alter table t drop column amt;"}


def inserts(size: int) -> Change:
    def script(rows: int) -> str:
        values = "\n".join(f"insert into t (id, name) values ({n}, 'name {n}');" for n in range(rows))
        return f"create table t (id int, name text);\n{values}"

    return {"t.sql": script(size), "v.sql": "create view v as select id, name from t;"}, {"t.sql": script(size + 1)}


SHAPES: dict[str, tuple[Callable[[int], Change], int]] = {
    "values in an IN list": (partial(edited, in_list), 1250),
    "arms of a CASE": (partial(edited, case_arms), 1250),
    "joins": (partial(edited, joins), 50),
    "migrations of one table": (migrations, 250),
    "single-row inserts": (inserts, 500),
}


def main() -> None:
    with tempfile.TemporaryDirectory() as work:
        for shape, (change, small) in SHAPES.items():
            folders = {f"{n} {shape}": pull_request(Path(work, f"{n} {shape}"), *change(n)) for n in (small, 4 * small)}
            medians = compare({label: partial(review, folder) for label, folder in folders.items()}, repeats=3)
            ratio(medians, *reversed(folders))


if __name__ == "__main__":
    main()
