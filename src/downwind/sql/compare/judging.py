"""What a change does to one table, given what it did to the table's parents."""

from contextlib import suppress
from itertools import starmap

from msgspec.structs import replace

from downwind.report import Gap
from downwind.sql.bind.forms import Evidence, SchemaView, scanned, unknown_table
from downwind.sql.bind.queries import Form
from downwind.sql.bind.scope import Fault
from downwind.sql.compare.attribution import Attribution
from downwind.sql.compare.differences import Difference, compare
from downwind.sql.compare.edits import edits_of
from downwind.sql.compare.inlining import through_parents
from downwind.sql.compare.listings import listing_gaps
from downwind.sql.compare.passing import needs_other_parents, over_changed_parents, rows_passed_on
from downwind.sql.compare.revision_pair import Outcome, RevisionPair, TableComparison
from downwind.sql.compare.unreadable import is_untouched, readable_forms
from downwind.sql.form.terms import Term, walk
from downwind.sql.parse.dialects import language
from downwind.sql.parse.parser import UnreadableSqlError
from downwind.sql.results import Edit, Effect, Failure, Place
from downwind.sql.revision import Table


def judge(name: str, sides: RevisionPair, *, is_doubted: bool = False, needs_types: bool = True) -> TableComparison:
    """If it `is_doubted`, nothing about the table is taken as shown. Unless it `needs_types`, some may stay unknown."""
    quick = None if needs_types else rows_passed_on(name, sides)
    return quick or _Judge(name, sides, needs_types).verdict(is_doubted)


class _Judge:
    def __init__(self, name: str, sides: RevisionPair, needs_types: bool) -> None:
        self.name = name
        self.sides = sides
        self.needs_types = needs_types
        self.before, self.after = sides.tables(name)
        self.language = language(either.dialect if (either := self.after or self.before) else "")
        self.is_edited = sides.differs(name)
        reads = sorted(self.after.reads - {name}) if self.after else []
        self.parents = {parent: sides.outcomes[parent] for parent in reads if parent in sides.outcomes}
        self.whole = Place(name, None)
        self.result = TableComparison()

    def verdict(self, is_doubted: bool) -> TableComparison:
        if self.after is None:
            self._deleted()
        elif is_doubted:
            self._unknown()
        elif self.is_edited or not self._fails_with_parent(self.after):
            try:
                self._changed(self.before, self.after) if self.before else self._added(self.after)
            except UnreadableSqlError as error:
                self._unreadable(self.after, error)
            if self.is_edited:
                self._fails_with_parent(self.after)
        return self.result

    def _everything(self) -> Outcome:
        relation = self.sides.base.relation(self.name) if self.before else unknown_table(self.name)
        affected = {each.key: Place(self.name, each.name) for each in relation.columns if not each.is_star}
        self.result.outcome = Outcome(relation, rows=True, affected=affected, changed=set(affected))
        return self.result.outcome

    def _deleted(self) -> None:
        outcome = self._everything()
        outcome.is_deleted = True
        self.result.edits = [Edit(place, "dropped") for place in outcome.affected.values()]
        if outcome.relation.stars:
            self.result.edits.append(Edit(self.whole, "dropped"))

    def _unreadable(self, after: Table, error: UnreadableSqlError) -> None:
        parents = self.parents.values()
        if self.before and (forms := readable_forms(self.before, after, parents, self.sides.base.can_read)):
            self.sides.narrow(self.name, *forms)
            with suppress(UnreadableSqlError):
                self._changed(*forms)
                return
        if not (self.before and is_untouched(self.before, after, parents)):
            self._unknown(_gap(self.name, error))

    def _unknown(self, *gaps: Gap) -> None:
        self.result = TableComparison(gaps=list(gaps))
        if self.before is None:
            self.result.outcome = Outcome(unknown_table(self.name))
            return
        causes = [place for name, parent in self.parents.items() for place in parent.harm(name)]
        self.result.effects = [Effect(cause, self.whole, "rows") for cause in causes]
        if self.is_edited:
            self.result.edits.append(Edit(self.whole, "rows"))
        if causes or self.is_edited:
            self._everything()

    def _fails_with_parent(self, after: Table) -> bool:
        for name, parent in self.parents.items():
            if parent.failure or parent.is_deleted:
                fate = "will not build" if parent.failure else "is deleted"
                self._fail(Failure(f"it reads {name}, which {fate}", bool(parent.failure)), parent.harm(name))
        known = self.before.missing | self.before.lacks if self.before else set()
        if missing := sorted((after.missing | after.lacks) - known - set(self.parents)):
            self._fail(Failure(f"it reads {missing[0]}, which does not exist"), [])
        return bool(self.result.outcome and self.result.outcome.failure)

    def _fail(self, failure: Failure, causes: list[Place]) -> None:
        earlier = self.result.outcome.failure if self.result.outcome else None
        self._everything().failure = earlier or failure
        if not causes and not self.result.edits:
            self.result.edits.append(Edit(self.whole, "rows"))
        causes = causes or [edit.place for edit in self.result.edits]
        self.result.effects += [Effect(cause, self.whole, "build") for cause in causes]

    def _added(self, after: Table) -> None:
        form = self.sides.base.form(after, set(), self.sides.head)
        listed = [each for each in form.relation.columns if not each.is_star]
        self.result.edits = edits_of(self.name, Difference(False, added=listed), form, form, self.language)
        if faults := [fault for fault in form.faults if fault.is_certain]:
            self._fail(Failure(faults[0].reason), [])
            return
        self.result.outcome = Outcome(
            scanned(self.name, form.relation.columns),
            added={each.key: Place(self.name, each.name) for each in listed},
            keys=self.sides.base.declared_keys(after),
            head_keys={},
        )

    def _changed(self, before: Table, after: Table) -> None:
        base = self.sides.base
        evidence: Evidence = set()
        quick = None if self.needs_types else over_changed_parents(after, self.sides)
        if quick and not self.sides.sources(quick.relation.reads):
            return  # it reads nothing that changed
        if quick and not needs_other_parents(quick, self.sides):
            old = new = alone = quick
        else:
            old, new, alone = self._forms(before, after, evidence)
        if old.guessed or new.guessed:
            old, new, alone = self._forms(before, after, evidence)
        base.relations.setdefault(self.name, scanned(self.name, old.relation.columns))
        # Whether a table is unique on some columns takes its ancestors to tell, and seldom matters.
        parts = _hinging_on_keys(old)
        if (new is not old and parts != _hinging_on_keys(new)) or any(self.sides.sources(p.reads) for p in parts):
            old, new, alone = self._with_keys(before, after, evidence, old, new, alone)
        difference = compare(old.relation, new.relation)
        difference.rows |= _has_other_records(before, after)
        runs_alone = not _new_faults(old, alone)
        own = compare(old.relation, alone.relation) if runs_alone and alone is not new else difference
        if faults := _new_faults(old, new):
            self.result.edits = edits_of(self.name, own, old, alone if runs_alone else new, self.language)
            self._fail(
                Failure(faults[0].reason), [] if faults[0] in _new_faults(old, alone) else self._causes_of(faults[0])
            )
            return
        shown = new.relation
        if self.is_edited and after.queries and difference.is_redefinition:
            difference, shown = through_parents(self.sides, before, after, difference, (old, new), evidence)
        self.result = Attribution(self.sides, after, old, new, shown, difference).settle(before, own)
        self.result.gaps += listing_gaps(after, new, self.parents, self.sides.head)

    def _forms(self, before: Table, after: Table, evidence: Evidence) -> tuple[Form, Form, Form]:
        """The base, the head, and the head's SQL over the base's parents, which shows what its own edit does."""
        base = self.sides.base
        old = base.form(before, evidence)
        reads_alike = not any(parent.is_reshaped for parent in self.parents.values())
        if reads_alike and not self.is_edited:
            return old, old, old
        new = base.form(after, evidence, self.sides.head)
        if reads_alike:
            return old, new, new
        alone = base.form(after, evidence) if self.is_edited else old
        return old, new, alone

    def _with_keys(
        self, before: Table, after: Table, evidence: Evidence, old: Form, new: Form, alone: Form
    ) -> tuple[Form, Form, Form]:
        """The same three forms, each bound again only if some key that it asked about holds."""
        base = self.sides.base

        def keyed(form: Form, table: Table, reading: SchemaView) -> Form:
            return base.form(table, evidence, reading) if any(starmap(reading.is_unique, form.asked)) else form

        lookups = {each for each in old.asked if each not in new.asked and self._is_lookup(*each, old)}
        in_base = replace(base.reading_with_keys, is_unique=lambda *asked: asked in lookups or base.is_unique(*asked))
        old, new = keyed(old, before, in_base), keyed(new, after, self.sides.head_with_keys)
        if not self.is_edited:
            return old, new, old
        return old, new, keyed(alone, after, base.reading_with_keys) if self.parents else new

    def _is_lookup(self, table: str, keys: frozenset[str], old: Form) -> bool:
        """Whether a join that goes was on `id`, or on `user_id` of `users`, where no key is declared to say otherwise.

        It is then taken to have repeated no rows. The columns that it gave change too, so the edit is never clean.
        """
        words = table.lower().rpartition(".")[2].removesuffix("s").split("_")
        ids = {"_".join([*words[start:], "id"]) for start in range(len(words) + 1)}
        is_used = any(place.table == table for each in old.relation.columns for place in each.term.reads)
        is_declared = self.sides.base.declared_keys(self.sides.base.table(table))
        return is_used and not (is_declared or ids.isdisjoint(map(str.lower, keys)))

    def _causes_of(self, fault: Fault) -> list[Place]:
        """The columns that came or went upstream: those of the name at fault, if any."""
        moved: list[tuple[str, Place]] = []
        for parent in self.parents.values():
            moved += parent.added.items()
            moved += [(key, place) for key, place in parent.affected.items() if not parent.relation.named(key)]
        named = [place for key, place in moved if key.lower() == fault.key.lower()]
        return named or [place for _, place in moved]


def _new_faults(old: Form, new: Form) -> list[Fault]:
    """What seems wrong in the base as well is our own misreading, or no news.

    A column that a stale list lacks is only known to be missing if the base could read it.
    """
    known = {fault.reason for fault in old.faults}
    faults = [fault for fault in new.faults if fault.reason not in known]
    # A fault of no one column is about their number, which was right for the base's SQL.
    is_same_sql = [query.sql for _, query in old.queries] == [query.sql for _, query in new.queries]
    return [fault for fault in faults if fault.is_certain or (fault.key in old.listed if fault.key else is_same_sql)]


def _hinging_on_keys(form: Form) -> set[Term]:
    """The optional sides of joins, and the lists that groupings go by."""
    parts = list(walk([form.relation.rows.term, *(column.term for column in form.relation.columns)]))
    lists = {part.args[1] for part in parts if part.op == "group" and len(part.args[1].args) > 1}
    return lists | {part for part in parts if part.op == "optional"}


def _has_other_records(before: Table, after: Table) -> bool:
    """A row that is added to a seed, or taken out, changes the digest of every column."""
    old, new = ({column.contents for column in table.columns if column.contents} for table in (before, after))
    return bool(old and new) and old.isdisjoint(new)


def _gap(name: str, error: UnreadableSqlError) -> Gap:
    if not error.rendered:
        usual = "Fix the template, or pass compiled manifests with --base-manifest and --manifest."
        return Gap(name, error.reason, error.hint or usual)
    at = f" (line {error.line})" if error.line else ""
    return Gap(name, f"Its SQL {error.reason}{at}.", "Check the SQL and --dialect; until then, review it by hand.")
