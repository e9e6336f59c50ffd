"""The ML code of a pull request: the models of both revisions, and the edits to what feeds them.

A review takes links from both revisions, so deleting a script does not hide the model that it trained. A model whose
script is renamed is compared with the one that had the same data or much the same code, and keeps its old name in that
review.
"""

from collections.abc import Container, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from downwind.catalog.facts import DataSource
from downwind.checks.review import layouts
from downwind.checks.review.additions import may_pass_through, only_gains_scoring
from downwind.checks.review.renames import paired
from downwind.checks.review.skew import ANY_OTHER, one_sided_edit
from downwind.config import Config
from downwind.lineage.ml import statements
from downwind.lineage.ml.code import unread_gap
from downwind.mlcode import Code, CodeModel, Read, Site
from downwind.mlcode.configured import configured_code
from downwind.mlcode.deployment.owners import with_owners
from downwind.project.nodes import Revisions
from downwind.report import Gap
from downwind.repository.files import Files, is_within, suffix
from downwind.repository.memory import derived
from downwind.sql.compare.analysis import compare_queries
from downwind.sql.results import Edit
from downwind.support.graphs import reachable
from downwind.support.words import listing

_CODE_SUFFIXES = ("py", "ipynb", "r", "rmd", "qmd")
_BEFORE_THE_FIT = "The code between its data and its fit is edited."
_AROUND_PREDICTIONS = "The code between its data and its predictions, or a threshold on them, is edited."
_HAPPENED = {"redefined": "computed differently", "retyped": "given another type"}


class CodeEdit(Struct, frozen=True):
    """An edit to one model's own code. `details` say what differs, and `sql` has the edits to its queries."""

    rule: Literal["ml-code-changed", "training-serving-skew"]
    model: str
    site: Site
    title: str
    details: Sequence[str] = ()
    sql: Sequence[Edit] = ()


class CodeChange(Struct, dict=True):
    """The base is read only if a changed file could be ML code, or something that such code reads."""

    revisions: Revisions
    config: Config

    @cached_property
    def head(self) -> Code:
        checkout = self.revisions.checkout
        return self._code(checkout.head, checkout.root) if checkout else configured_code(self.config)

    @cached_property
    def base(self) -> Code:
        checkout = self.revisions.checkout
        if checkout is None or not any(map(self._may_matter, checkout.changed)):
            return self.head
        return self._code(checkout.base, checkout.root)

    def _code(self, revision: Files, root: Path) -> Code:
        return derived(Code, revision, lambda files: configured_code(self.config, files, root))

    @cached_property
    def both(self) -> Code:
        """What a model in production learned from is in the base. Which columns its job needs is in the head.

        Only the base says what a model is called, whether it is in use and who owns it.
        """
        if self.base is self.head or not (checkout := self.revisions.checkout):
            return self.head
        successors = {old.name: new for old, new in self._pairs}
        kept = {new.name for new in successors.values()}
        added = [replace(model, uses=()) for model in self.head.models if model.name not in kept]
        models = with_owners(added, checkout.base)
        for old in self.base.models:
            reads = tuple(replace(read, is_current=False) for read in old.reads)
            new = successors.get(old.name, replace(old, reads=()))
            new = replace(new, name=old.name, uses=old.uses, owners=old.owners, filters=new.filters + old.filters)
            models.append(replace(new, reads=new.reads + reads, mentions=old.mentions | new.mentions))
        return Code(tuple(sorted(models, key=lambda model: model.name)), self.head.unread)

    @cached_property
    def _pairs(self) -> list[tuple[CodeModel, CodeModel]]:
        checkout = self.revisions.checkout
        return list(paired(self.base.models, self.head.models, checkout)) if checkout else []

    def edits(self) -> tuple[list[CodeEdit], list[Gap]]:
        if not (checkout := self.revisions.checkout):
            return [], []
        changed = checkout.changed
        unread = [unread_gap(file) for file in self.head.unread if may_pass_through(file, checkout)]
        if self.base is self.head:  # as it also is if the edit is to settings that only unread code would open
            return self._outside_the_code(changed, set()), unread
        found = [*(each for old, new in self._pairs for each in self._edits_of(old, new)), *unread]
        # What the base held there is not known, so its models were not compared.
        lost = (file for file in self.base.unread if file.mentions is None and file not in self.head.unread)
        found += [unread_gap(file) for file in lost if file.path in changed and self._has_model(file.path)]
        edits = [each for each in found if isinstance(each, CodeEdit)]
        edits += self._outside_the_code(changed, {edit.model for edit in edits})
        return edits, [each for each in found if isinstance(each, Gap)]

    def _outside_the_code(self, changed: Container[str], reported: set[str]) -> list[CodeEdit]:
        edits = list(self._configured_anew(reported))
        return [*edits, *self._saved_anew(changed, reported | {edit.model for edit in edits})]

    def _configured_anew(self, reported: Container[str]) -> Iterator[CodeEdit]:
        """A Python model of dbt gets variables through its config, which is in none of its own files."""
        for model in self.both.models:
            if model.name in reported or not model.node or model.node not in self.revisions.edited:
                continue
            old, new = (side.table(model.node) for side in (self.revisions.base, self.revisions.head))
            if old and new and (keys := _changed_config(old.settings, new.settings)):
                details = [f"It reads {listing(keys)} from its config, which is edited."]
                yield CodeEdit(
                    "ml-code-changed", model.name, model.site, f"The config of {model.name} changes", details
                )

    def _saved_anew(self, changed: Container[str], reported: Container[str]) -> Iterator[CodeEdit]:
        for model in (each for each in self.both.models if each.name not in reported):
            if path := next((path for path in model.artifacts if path in changed), None):
                title = f"The file that {model.name} is saved in changes"
                yield CodeEdit("ml-code-changed", model.name, Site(path, 1), title, ["Its predictions may differ."])

    def holds(self, path: str) -> bool:
        """Whether a file is part of some model's code in either revision."""
        return any(path in model.files for model in (*self.base.models, *self.head.models))

    def imports(self, path: str) -> bool:
        """Whether a model's code imports this module, so that what it does there was compared with that code."""
        if not (path.endswith(".py") and (checkout := self.revisions.checkout)):
            return False
        from downwind.jobs.links import Links

        own = [file for model in self.head.models for file in model.files if suffix(file) in _CODE_SUFFIXES]
        return path in reachable(own, Links(checkout.head).imported)

    def _has_model(self, path: str) -> bool:
        return any(is_within(file, path) for model in self.head.models for file in model.files)

    def _may_matter(self, path: str) -> bool:
        if suffix(path) in _CODE_SUFFIXES or any(path in model.files for model in self.head.models):
            return True
        if path.endswith("CODEOWNERS"):
            return bool(self.head.models)
        if self.revisions.checkout and path in self.revisions.checkout.base.submodules_in(""):
            return True
        # A model's query or its list of features may be in a file of any kind, but not in one that a build tool owns.
        is_built = any(is_within(path, folder) for folders in self.revisions.head.documentation for folder in folders)
        return bool(self.head.models or self.head.unread) and not is_built

    def _edits_of(self, old: CodeModel, new: CodeModel) -> Iterator[CodeEdit | Gap]:
        """A model that is renamed goes by its old name, which is the one that settings and registries know."""
        training, serving = (self._differences(old, new, role) for role in ("training", "serving"))
        yield from (*training.gaps, *serving.gaps)
        trains, rescored = bool(training.lines) or old.digest != new.digest, old.scoring_digest != new.scoring_digest
        checkout = self.revisions.checkout
        skew = self._skew(old, new, training, serving)
        if checkout and not (trains or (skew and old.scoring_digest)) and only_gains_scoring(old, new, checkout):
            return
        if checkout and not trains and old.settings != new.settings:
            from downwind.mlcode.readers.python import rewired_roles

            trains, scores = rewired_roles(old, new, checkout.base, checkout.head)
            rescored |= scores
        if skew:
            yield skew
        elif trains or serving.lines or rescored:
            lines = [*training.lines, *serving.lines]
            lines = lines or [_BEFORE_THE_FIT if trains else _AROUND_PREDICTIONS]
            site = training.site or serving.site or (new.site if trains else self._scoring_site(new))
            what = "training" if trains else "scoring data"
            title = f"The {what if new.fits else 'scoring'} of {old.name} changes"
            yield CodeEdit("ml-code-changed", old.name, site, title, lines, [*training.sql, *serving.sql])

    def _skew(
        self, old: CodeModel, new: CodeModel, training: "_Differences", serving: "_Differences"
    ) -> CodeEdit | None:
        """A step that one side takes in SQL, and the other in Python, may be the same step, and so is no skew."""
        one_sided = one_sided_edit(old, new)
        in_code = one_sided.features if one_sided else []
        if skewed := [name for name in _skewed(training.sql, serving.sql, new) if name not in in_code]:
            return CodeEdit(
                "training-serving-skew",
                old.name,
                serving.site or training.site or new.site,
                f"{old.name} is trained on one {listing(skewed)} and scores with another",
                [*training.lines, *serving.lines],
                [edit for edit in (*serving.sql, *training.sql) if edit.place.column in skewed],
            )
        in_sql = {edit.place.column for edit in (*training.sql, *serving.sql)}
        skewed = [name for name in in_code if name not in in_sql]
        if not (one_sided and skewed):
            return None
        is_training = one_sided.role == "training"
        return CodeEdit(
            "training-serving-skew",
            old.name,
            new.site if is_training else self._scoring_site(new),
            f"{old.name} is trained on one {_features_in_words(skewed)} and scores with another",
            [f"The code that prepares it is edited for {'training' if is_training else 'scoring'} alone."],
        )

    def _scoring_site(self, model: CodeModel) -> Site:
        changed = self.revisions.checkout.changed if self.revisions.checkout else ()
        reads = [read.site for read in model.reads if read.role == "serving"]
        sites = [*reads, *(Site(path, 1) for path in model.files)]
        return next((site for site in sites if site.path in changed), reads[0] if reads else model.site)

    def _differences(self, old: CodeModel, new: CodeModel, role: str) -> "_Differences":
        found = _Differences()
        before, after = ([read for read in model.reads if read.role == role] for model in (old, new))
        gone = [read for read in before if _essence(read) not in map(_essence, after)]
        come = [read for read in after if _essence(read) not in map(_essence, before)]
        for was, now in zip(gone, come, strict=False):
            lines = list(_column_lines(was, now, role))
            if was.query and now.query:
                dialect = statements.dialect_of(DataSource(now.dialect or self.revisions.head.dialect, query=now.query))
                analysis = compare_queries(f"the query at {now.site}", was.query, now.query, dialect)
                # A column that the code does not take from the query is no input.
                edits = [edit for edit in analysis.edits if any(_takes(r, edit.place.column) for r in (was, now))]
                found.gaps += analysis.gaps
                found.sql += edits
                lines += [*(_sql_line(edit, role) for edit in edits), *layouts.query_lines(was, now, new)]
            elif (was.table, was.query) != (now.table, now.query):
                lines.append(f"In {role}, it reads {_what(now)} in place of {_what(was)}.")
            found.lines += lines
            found.site = found.site or (now.site if lines else None)
        found.lines += [f"In {role}, it no longer reads {_what(read)}." for read in gone[len(come) :]]
        found.lines += [f"In {role}, it also reads {_what(read)}." for read in come[len(gone) :]]
        return found


class _Differences(Struct):
    """Between the reads of one role, in the base and in the head."""

    site: Site | None = None
    lines: list[str] = field(default_factory=list)
    sql: list[Edit] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)


def _changed_config(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    changed = sorted(key for key in old.keys() & new.keys() if old[key] != new[key])
    return [key.removeprefix("config ") for key in changed if key.startswith("config ")]


def _features_in_words(names: Sequence[str]) -> str:
    if ANY_OTHER in names:
        return "set of features"
    return f"version of {listing(names)}" if len(names) > 1 else listing(names)


def _essence(read: Read) -> tuple[object, ...]:
    return read.table, read.query, read.columns and frozenset(read.columns), frozenset(read.excluded)


def _what(read: Read) -> str:
    return read.table or f"the query at {read.site}"


def _takes(read: Read, column: str | None) -> bool:
    if column is None:
        return True
    if read.columns is None:
        return column.lower() not in map(str.lower, read.excluded)
    return column.lower() in map(str.lower, read.columns)


def _column_lines(was: Read, now: Read, role: str) -> Iterator[str]:
    if was.columns is not None and now.columns is not None:
        added, dropped = set(now.columns) - set(was.columns), set(was.columns) - set(now.columns)
    else:
        added, dropped = set(was.excluded) - set(now.excluded), set(now.excluded) - set(was.excluded)
    if added:
        yield f"In {role}, it now takes {listing(sorted(added))}."
    if dropped:
        yield f"In {role}, it no longer takes {listing(sorted(dropped))}."


def _sql_line(edit: Edit, role: str) -> str:
    if edit.kind == "rows":
        return f"The {role} query may give other rows."
    return f"In the {role} query, {edit.place.column} is {_HAPPENED.get(edit.kind, edit.kind)}."


def _skewed(training: Sequence[Edit], serving: Sequence[Edit], model: CodeModel) -> list[str]:
    """The columns that both sides take, and whose values the change alters on one side only, or in two ways."""
    trained, served = (
        {edit.place.column: edit.after for edit in edits if edit.place.column and edit.kind in _HAPPENED}
        for edits in (training, serving)
    )
    differing = (column for column in trained.keys() | served.keys() if trained.get(column) != served.get(column))
    roles = {column: {read.role for read in model.reads if _takes(read, column)} for column in differing}
    return sorted(column for column in roles if roles[column] == {"training", "serving"})
