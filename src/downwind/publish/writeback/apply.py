"""Carries out a plan, then plans again, until nothing is left to do."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from time import sleep

from downwind.catalog import Catalog
from downwind.errors import CatalogError, VersionConflictError, WriteRefusedError
from downwind.publish.writeback import tags
from downwind.publish.writeback.plan import plan
from downwind.publish.writeback.steps import WriteStep
from downwind.report import Report
from downwind.support.progress import progress

_MOST_ROUNDS = 20
_PAUSE_PER_ROUND = 0.1  # seconds, at most


@dataclass
class WriteOutcome:
    """`steps` are what was written, or in a dry run would be. `failures` say what was not, and why."""

    steps: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def write_back(
    report: Report,
    catalog: Catalog,
    *,
    origin: str = "",
    dry_run: bool = False,
    now: datetime,
    settled: Mapping[str, str] = {},
) -> WriteOutcome:
    """`origin` names the pull request or branch of a review. No failure of the catalog is raised.

    `settled` holds a person's message for the key of each finding that they have just resolved.
    """
    run = _Run(catalog)
    try:
        if dry_run:
            return WriteOutcome([step.words for step in plan(report, catalog, origin, now, (), settled).steps])
        run.converge(report, origin, now, settled)
    except CatalogError as error:
        run.outcome.failures.append(str(error))
    return run.outcome


class _Run:
    def __init__(self, catalog: Catalog) -> None:
        self.outcome = WriteOutcome()
        self._catalog = catalog
        self._refused: set[str] = set()
        self._tagged: set[str] = set()

    def converge(self, report: Report, origin: str, now: datetime, settled: Mapping[str, str]) -> None:
        """Every write is conditional. One that loses to another writer is planned anew from what that one left."""
        for round_number in range(1, _MOST_ROUNDS + 1):
            ledger, planned = plan(report, self._catalog, origin, now, self._tagged, settled)
            steps = [step for step in planned if step.proposal.urn not in self._refused]
            try:
                if ledger:
                    self._catalog.write([ledger])
                if not steps:
                    return
                with progress("Writing", len(steps)) as advance:
                    for step in steps:
                        self._take(step)
                        advance(1)
            except VersionConflictError:
                sleep(random.uniform(0, _PAUSE_PER_ROUND * round_number))  # so that two runs fall out of step
        raise CatalogError("Others keep changing the same entities.", "Run the command again.")

    def _take(self, step: WriteStep) -> None:
        try:
            self._catalog.write([step.first, step.proposal] if step.first else [step.proposal])
        except WriteRefusedError as error:
            if step.fallback:
                self._take(WriteStep(step.words, step.fallback))
            else:
                self._refused.add(step.proposal.urn)
                self.outcome.failures.append(f"{step.words}. {error}")
        else:
            self.outcome.steps.append(step.words)
            if step.proposal.aspect == tags.ASPECT:
                self._tagged.add(step.proposal.urn)
