"""The scripts of both revisions, and what can only be told by looking at both."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from posixpath import basename
from typing import Any

from downwind.project.readers.scripts.fixtures import Fixtures
from downwind.project.readers.scripts.migrations import is_declarative
from downwind.project.readers.scripts.paths import in_any_case
from downwind.project.readers.scripts.pipeline import Pipeline
from downwind.project.readers.scripts.statements import Statement
from downwind.repository.files import Files

_CALLERS = (".sql", ".sqlx", ".hql", ".ddl", ".py", ".ipynb", ".R", ".scala", ".sh", ".yml", ".yaml")


class Scripts:
    """The scripts of each revision, base first. Beside a dbt project, most reviews never need to split them up."""

    def __init__(
        self,
        revisions: Mapping[Files, Sequence[str]],
        variables: Mapping[str, Any],
        dialect: str,
        whole_base: Files,
        fixtures: Fixtures,
    ) -> None:
        self._whole_base, self._fixtures = whole_base, fixtures
        self.revisions, self._variables, self.dialect = revisions, variables, dialect

    @cached_property
    def pipelines(self) -> list[Pipeline]:
        pipelines = Pipeline.each(self.revisions, self._variables, self.dialect)
        for pipeline in pipelines:
            pipeline.drop_stand_ins(self._fixtures.is_local)
        base, head = pipelines[0], pipelines[-1]
        deleted = {*self.revisions[base.files]} - {*self.revisions[head.files]}
        if deleted and not (is_declarative(self._whole_base) or any(map(self._fixtures.is_mounted, deleted))):
            head.keep_declared(base)
        return pipelines

    @cached_property
    def strange_edits(self) -> dict[str, Statement]:
        """By file, a statement that is not understood and that only one revision has. One that moved is no edit."""
        base, head = self.pipelines[0], self.pipelines[-1]
        paths = [path for path in sorted({*base.strange, *head.strange}) if base.text(path) != head.text(path)]
        old, new = ([step for path in paths for step in side.strange.get(path, [])] for side in (base, head))
        untouched = {step.essence for step in old} & {step.essence for step in new}
        edited = [step.statement for step in (*new, *old) if step.essence not in untouched]
        unused = {name for name in {each.routine for each in edited} if name and not self._is_named_in_base(name)}
        unused -= {each.routine for each in edited if _acts_unseen(each)}
        compared = {each.routine for each in edited if each.role == "header"} & unused
        before, after = ({basename(path).lower() for path in self.revisions[side.files]} for side in (base, head))

        def is_new(statement: Statement) -> bool:
            """Whether it only defines what nothing used before, or runs what is new and is compared as such."""
            match statement.words:
                case ["call" | "exec" | "execute", *_]:
                    return statement.name_after(0) in compared
                case ["\\", "i" | "ir", *path]:
                    return basename("".join(path).strip("'")) in after - before
            return statement.routine in unused

        return {each.path: each for each in reversed(edited) if not is_new(each)}

    def _is_named_in_base(self, routine: str) -> bool:
        pattern = rf"(^|[^A-Za-z0-9_]){in_any_case(routine)}($|[^A-Za-z0-9_])"
        return not routine.isidentifier() or bool(self._whole_base.matching(_CALLERS, pattern))

    def may_name(self, identifier: str) -> bool:
        """Whether a table whose name ends so may be read or written here."""
        return self._words is None or identifier in self._words or not identifier.isidentifier()

    @cached_property
    def _words(self) -> set[str] | None:
        """None if a template may put a name together."""
        texts = {f"{path} {files.legible(path)}" for files, paths in self.revisions.items() for path in paths}
        if any("{%" in text or (self._variables and "{" in text) for text in texts):
            return None
        return {word for text in texts for word in re.findall(r"\w+", text.lower())}


def _acts_unseen(definition: Statement) -> bool:
    """Whether it may change rows by a body that was not read. Something outside the repository may call it."""
    is_called = definition.words[0] == "create" and not {"procedure", "proc", "task"}.isdisjoint(definition.words[:5])
    return definition.role != "header" and (is_called or definition.may_write)
