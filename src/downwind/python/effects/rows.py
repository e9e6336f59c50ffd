"""Reads and writes as SQL, in a run that `translates`."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from sqlglot import exp

from downwind.python.effects import queries
from downwind.python.events import Mode, Write
from downwind.python.execution import Execution
from downwind.python.plans.order import Order
from downwind.python.plans.plan import SNOWFLAKE, SPARK, Api, Plan, Target, hidden_scan, identifier, rendered
from downwind.python.plans.plan import scan as scanned
from downwind.python.source.codebase import ROOT
from downwind.python.values.basic import HOLE, Text, Value, as_text, digest_of, options
from downwind.python.values.frames import Frame, derived, origins_in, predictions_in
from downwind.python.values.planned import plan_of, planned
from downwind.repository.sites import Site
from downwind.sql.parse.parser import UnreadableSqlError, parse
from downwind.support.regexes import regex

DIALECTS = {Api.SPARK: SPARK, Api.SNOWPARK: SNOWFLAKE, Api.OTHER: SPARK}
# Settings of a write. The first is void if its job drops the table beforehand, and the second if its job reads it.
ONLY_IF_NEW, UNPUBLISHED = "failing if it exists", "use only within its pipeline"

_PATH_AS_TABLE = regex(r"(?i)(?:delta|parquet|csv|json|orc)\.`(.+)`")
# A URL's user and password, and its query, may be secrets.
_NO_PART_OF_A_PATH = regex(r"(?<=://)[^/@]*:[^/@]*@|\?.*=.*|^(?:dbfs:|/dbfs(?=/)|file:(?://)?|(?:\./)+)")


class Emptiness(dict[str, str]):
    """The tests that only ask whether a frame has any rows: by the digest of each, that of the frame's plan."""


def target_of(name: Value, is_path: bool = False) -> Target | None:
    text = as_text(name).text.strip()
    if spelled := _PATH_AS_TABLE.fullmatch(text):
        text, is_path = spelled[1], True
    if not is_path:
        return Target(found) if (found := queries.table_name(text)) else None
    path = _NO_PART_OF_A_PATH.sub("", text.removeprefix(f"{ROOT}/"))
    path = re.sub(r"\*+", "*", re.sub(r"(?<!:)//+", "/", path).replace(HOLE, "*")).rstrip("/")
    is_told = re.search(r"\w", re.sub(r"^\w+://|\.\w+$", "", path)) and not re.search(r"[\n`]", path)
    return Target(path, is_path=True) if is_told else None


def scan(
    run: Execution, name: Value, site: Site, is_path: bool = False, api: Api | None = None, unknown: str = ""
) -> Frame:
    """`unknown` is a digest of options that decide what is read."""
    api = api or Api.OTHER
    target = target_of(name, is_path)
    plan = scanned(target, DIALECTS[api], api) if target else hidden_scan(digest_of(name), DIALECTS[api], api)
    assumes = {unknown, as_text(name).holes if target else ""} - {""}
    return planned(replace(plan, assumes=frozenset(map(digest_of, assumes))), site)


def query(
    run: Execution,
    sql: str,
    site: Site,
    dialect: str | None = None,
    views: Mapping[str, Frame] | None = None,
    tables: Iterable[str | Target | None] = (),
    unknown: str = "",
    api: Api | None = None,
) -> Frame:
    """One query on `views` and on `tables`, of which None has no name. `unknown` digests what its text leaves open."""
    dialect = SPARK if dialect is None else dialect
    api = api or {SPARK: Api.SPARK, SNOWFLAKE: Api.SNOWPARK}.get(dialect, Api.OTHER)
    parts: list[str | Plan] = []
    for name, view in (views or {}).items():
        parts += [
            ", " if parts else "with ",
            f"{identifier(name, dialect)} as (select * from ",
            plan_of(view, dialect),
            ")",
        ]
    parts += [" select * from (", f"{sql}\n", ") as frame"] if parts else [f"{sql}\n"]
    names = _selected(sql, dialect)
    reads = frozenset(Target(each) if isinstance(each, str) else each for each in tables)
    assumes = frozenset([digest_of(unknown)] if unknown else [])
    listed = tuple(name for name in names if name)
    return planned(Plan(tuple(parts), dialect, api, listed, all(names), reads=reads, assumes=assumes), site)


def _selected(sql: str, dialect: str) -> list[str | None]:
    """The names of a query's columns, with None for a star or for one that the engine names."""
    try:
        tree = parse(sql, dialect)
    except UnreadableSqlError:
        return [None]
    items = tree.selects if isinstance(tree, exp.Query) and not tree.args.get("by_name") else []
    is_named = [isinstance(item, exp.Alias | exp.Column) and not item.is_star for item in items]
    return [item.output_name if it else None for item, it in zip(items, is_named, strict=True)] or [None]


def write(
    run: Execution,
    name: Value | None,
    site: Site,
    written: Value | None,
    mode: Mode = Mode.REPLACE,
    is_path: bool = False,
    settings: Mapping[str, str] | None = None,
    *,
    is_upsert: bool = False,
    is_pending: bool = False,
) -> None:
    """Record a write. What is `written` need not be a frame, and then its rows are opaque.

    Like an append, a merge that `is_upsert` does nothing if there are no rows. One that `is_pending` needs a commit.
    """
    data = written if isinstance(written, Frame) else derived(written)
    plan = plan_of(data) if isinstance(data, Frame) else hidden_scan(digest_of(written), SPARK, Api.OTHER)
    place = run.place(site)
    tests = run.state(Emptiness) if is_upsert or mode is Mode.APPEND else {}
    idle = {test for test, tested in tests.items() if plan.is_made_of(tested)}
    stated = dict(settings or {}) | ({"union by name": "yes"} if plan.pairs_by_name else {})
    turn = run.state(Order).turn(run.guards, is_pending=is_pending)
    for each in options(name or Text(HOLE)):
        target = target_of(each, is_path)
        assumes = {
            *run.assumptions() - idle,
            as_text(each).holes if target else "",
            name.digest if name and each is not name else "",
        }
        whole = replace(plan, assumes=plan.assumes | frozenset(map(digest_of, assumes - {""})))
        run.events.writes.append(
            Write(
                target.name if target else None,
                site,
                origins_in(data),
                predictions_in(data),
                whole.digest,
                target.is_path if target else is_path,
                mode,
                stated,
                tuple(dict.fromkeys([*place.files, *place.opened, *sorted(run.included)])),
                rendered(whole, site),
                turn,
            )
        )
