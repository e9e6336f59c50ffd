"""Builds a pipeline in a real database and a catalog at once, and checks it."""

import tomllib
from collections import Counter
from datetime import datetime, timedelta

import msgspec

from downwind import freshness
from downwind.config import Config
from tests.support.catalogs import Builder
from tests.support.databases import database_file

NOW = datetime(2026, 3, 10, 12)  # a Tuesday


def ago(days=0, hours=0):
    return NOW - timedelta(days=days, hours=hours)


def moments(behind=0, days=110, every=3, until=NOW):
    """A time every few hours, oldest first, up to `behind` days before the end."""
    times = (until - timedelta(hours=hours, minutes=10) for hours in range(0, days * 24, every))
    return sorted(t for t in times if t <= until - timedelta(days=behind))


def events(times, column="sold_at", spell=lambda t: t, **more):
    """Each of `more` is a function from a row's time to its value."""
    columns = {"id": list(range(len(times))), column: list(map(spell, times))}
    columns["amount"] = [float(5 + t.toordinal() % 7) for t in times]
    return columns | {name: list(map(value, times)) for name, value in more.items()}


def rollup(times, column="day", period=datetime.date):
    counts = Counter(map(period, times))
    return {column: list(counts), "sales": list(counts.values()), "revenue": [n * 7.5 for n in counts.values()]}


class Pipeline:
    """The model `forecast` is trained on the table that was added last."""

    def __init__(self, database=None):
        self.database = database or database_file()
        self.catalog = Builder()
        self.urns = {}

    def add(self, name, columns, *parents, lineage=None, database=None, **properties):
        """`columns` may be None, for a table that is only in the catalog. `lineage` is {column: "table.column"}."""
        database = database or self.database
        if columns is not None:
            database.create(name, columns)
        traced = {own: [(self.urn(s.split(".")[0]), s.split(".")[1])] for own, s in (lineage or {}).items()}
        self.urns[name] = self.catalog.table(
            f"{database.schema}.{name}",
            dict.fromkeys(columns or (), "unknown"),
            [self.urn(parent) for parent in parents],
            traced,
            platform=database.kind,
            **properties,
        )
        return self

    def built(self, name, sql, *parents, then=(), holding=None):
        """A table that the catalog says is made by `sql`. It really holds `holding`, altered by `then`."""
        self.database.execute(f"create table {self.database.name(name)} as {holding or sql}", *then)
        self.add(name, None, *parents)
        self.catalog.add(self.urns[name], viewProperties={"viewLanguage": "SQL", "viewLogic": sql})
        return self

    def chain(self, staging=0, mart=None, **shape):
        self.add("raw", events(moments(**shape)))
        self.add("staging", events(moments(staging, **shape)), "raw")
        return self.add("mart", rollup(moments(staging if mart is None else mart, **shape)), "staging")

    def urn(self, name):
        return self.urns.get(name) or Builder().table(f"{self.database.schema}.{name}", platform=self.database.kind)

    def save(self):
        self.catalog.model("forecast", trained_on=[list(self.urns.values())[-1]], deployed=True)
        return self.catalog.save()

    def arguments(self):
        return ["--catalog", self.save(), "--warehouse", f"{self.database.kind}={self.database.url}", "--as-of", NOW]

    def check(self, settings="", *names, **options):
        options = {"as_of": NOW, "warehouses": {self.database.kind: self.database.url}} | options
        config = msgspec.convert(tomllib.loads(settings), Config)
        self.report = freshness(names, catalog=self.save(), config=config, **options)
        return self

    def __getitem__(self, name):
        return next(table for table in self.report.tables if table.name == name)

    @property
    def trouble(self):
        """Every table that is not fresh or static, with `!` after a root cause and any empty loads."""
        states = {t.name: "" if t.state in ("fresh", "static") else t.state + "!" * t.root_cause for t in self.tables}
        worded = {t.name: " ".join([states[t.name], *t.empty_loads]).strip() for t in self.tables}
        return {name: words for name, words in worded.items() if words}

    @property
    def found(self):
        return [(finding.severity, finding.title) for finding in self.report.findings]

    @property
    def tables(self):
        return self.report.tables

    @property
    def is_clean(self):
        assert (self.trouble, self.report.gaps, self.found) == ({}, (), [])
        return self.report.status == "clean"
