"""Which of the statements that write a table count, given those of the other revision."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from downwind.project.readers.scripts import alters
from downwind.project.readers.scripts.migrations import superseded
from downwind.project.readers.scripts.statements import Statement
from downwind.project.readers.scripts.steps import ScriptStep
from downwind.project.readers.scripts.tables import Folding
from downwind.project.readers.scripts.writes import updated_columns
from downwind.repository.files import UnreadableError, stem
from downwind.sql.revision import Table

_DUMPS = ("schema", "structure", "dump")


class History:
    def __init__(self, steps: Sequence[ScriptStep], others: Sequence[Statement], dialect: str) -> None:
        self._steps, self._others, self._dialect = steps, others, dialect
        self._own = [step.statement for step in steps]

    def table(self, name: str, *, is_head: bool) -> Table:
        rivals = self._rival_folders()
        idle = [each for each in self._own if each.verb in ("create", "alter") and _folder(each) in rivals]
        idle += superseded(self._own, {each.bare() for each in self._others if each.is_view})
        idle += self._backfills() if is_head else []
        existing = {column for side in (self._own, self._others) for column in self._altered(side)}
        table = Folding(name, self._dialect, existing).table(step for step in self._steps if step.statement not in idle)
        if is_head and self._own[1:] and self._is_reordered():
            table = replace(table, settings={**table.settings, "order of statements": "changed"})
        return replace(table, may_have_more=True) if rivals else table

    def _rival_folders(self) -> set[str]:
        """Migrations and a dump may each declare a table, and either be stale. The edited one counts, or the last.

        If both are edited, it is the one whose ALTERs are, for a dump is never run.
        """
        sides = (self._own, self._others)
        folders = set.intersection(*({_folder(each) for each in side if each.only_declares} for side in sides))

        def claim(folder: str) -> tuple[bool, bool, str]:
            own, other = ([(each.verb, each.bare()) for each in side if _folder(each) == folder] for side in sides)
            return any(verb == "alter" for verb, _ in {*own} ^ {*other}), own != other, folder

        return folders - {max(folders, key=claim)} if len(folders) > 1 else set()

    def _backfills(self) -> list[Statement]:
        """The new UPDATEs that fill only columns which the same change adds, and which so had no readers."""
        old = {each.bare() for each in self._others}
        new = [each for each in self._own if each.bare() not in old]
        # `IF NOT EXISTS` shows a column to be new only if the table's columns are known.
        is_declared = any(each.only_declares for each in self._others)
        adding = (each for each in new if each.verb == "alter" and ("exists" not in each.words or is_declared))
        with suppress(UnreadableError):
            changes = (change for each in adding for change in alters.alterations(each, self._dialect))
            added = {change.column.lower() for change in changes if change.action == "add"}
            added -= {word.strip('"`[]') for each in self._others for word in each.words}
            updates = ((s, updated_columns(s, self._dialect)) for s in new if added and s.verb == "update")
            return [statement for statement, columns in updates if columns and columns <= added]
        return []

    def _altered(self, statements: Sequence[Statement]) -> Iterator[str]:
        """The columns that these drop, rename or retype without having added them."""
        added: set[str | None] = set()
        for statement in statements:
            with suppress(UnreadableError):
                for change in alters.alterations(statement, self._dialect) if statement.verb == "alter" else ():
                    if change.action not in ("add", "move") and change.column not in added:
                        yield change.column
                    added.add(change.to if change.action == "rename" else change.column)

    def _is_reordered(self) -> bool:
        """Whether a script now runs the same writes in another order. Those of one kind are compared in their turn."""
        old, new = ({_write(each): each for each in side if _writes_rows(each)} for side in (self._others, self._own))

        def turns(side: Mapping[str, Statement]) -> dict[tuple[str, str], list[set[str]]]:
            scripts: dict[tuple[str, str], list[str]] = {}
            for text in side:
                if text in old and text in new:
                    scripts.setdefault((old[text].path, new[text].path), []).append(text)
            return {key: [{*run} for _, run in groupby(own, lambda it: old[it].verb)] for key, own in scripts.items()}

        return turns(old) != turns(new)


def _write(statement: Statement) -> str:
    return "truncate" if statement.empties else statement.bare()


def _writes_rows(statement: Statement) -> bool:
    return statement.verb not in ("alter", "drop") and not statement.only_declares


def _folder(statement: Statement) -> str:
    """A dump stands apart from the migrations beside it."""
    return statement.path if stem(statement.path) in _DUMPS else statement.path.rpartition("/")[0]
