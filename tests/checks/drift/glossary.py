"""Definitions with a history, on top of the catalog builder."""

from datetime import UTC, datetime, timedelta

from downwind import drift
from downwind.catalog import Proposal
from tests.support.catalogs import STAMP, Builder

GROSS = "The value of an order, including tax."
NET = "The value of an order, excluding tax."
START = datetime(2026, 1, 1, tzinfo=UTC)


def day(number):
    return int((START + timedelta(number)).timestamp() * 1000)


def terms(*urns):
    return {"terms": [{"urn": urn} for urn in urns], "auditStamp": STAMP}


class Glossary(Builder):
    def edit(self, urn, aspect, value, on, by=None):
        self.proposals.append(
            Proposal(urn, aspect, value, actor=f"urn:li:corpuser:{by or f'editor{on}'}", time=day(on))
        )
        return urn

    def term(self, name, *definitions, first=1, id=None):
        """Version n is written on day n, by `editor{n}`."""
        urn = f"urn:li:glossaryTerm:{id or name.replace(' ', '_').lower()}"
        for number, definition in enumerate(definitions, first):
            self.edit(
                urn, "glossaryTermInfo", {"name": name, "definition": definition, "termSource": "INTERNAL"}, number
            )
        return urn

    def consumed(self, term, table="shop.orders"):
        """A table that carries the term, and a dashboard on it."""
        urn = self.add(self.table(table, "id total"), glossaryTerms=terms(term))
        self.dashboard(f"on {table}", datasets=[urn])
        return urn

    def commit(self):
        """Write what is new to the catalog, and return its path."""
        path, self.proposals = self.save(), []
        return path

    def check(self, *names, **options):
        return drift(names, catalog=self.commit(), **options)
