"""What a change does to one table, given what it did to the table's parents."""

import re
from dataclasses import dataclass, field

from msgspec.structs import replace as altered

from downwind.report import Gap
from downwind.sql.differences import Difference, Pair, compare
from downwind.sql.edits import column_edit, rows_edit, settings_edit
from downwind.sql.explain import clause_reading, expression_of, pieces
from downwind.sql.forms import Evidence, scanned, unknown_table
from downwind.sql.inlining import through_parents
from downwind.sql.parsing import UnreadableError
from downwind.sql.queries import Form
from downwind.sql.relations import Relation
from downwind.sql.results import Edit, Effect, Place
from downwind.sql.revision import Table
from downwind.sql.scope import Fault
from downwind.sql.sides import Outcome, Sides, place_order
from downwind.sql.terms import column, scan
from downwind.sql.tracing import row_parts, value_inputs


@dataclass
class Verdict:
    """With no outcome, the change stops here."""

    outcome: Outcome | None = None
    edits: list[Edit] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)


def judge(name: str, sides: Sides, doubt: Gap | None = None) -> Verdict:
    """With a `doubt`, nothing about the table is taken as shown."""
    return _Judge(name, sides).verdict(doubt)


class _Judge:
    def __init__(self, name: str, sides: Sides) -> None:
        self.name = name
        self.sides = sides
        self.language = sides.parser.language
        self.before, self.after = sides.tables(name)
        self.is_edited = sides.differs(name)
        reads = sorted(self.after.reads - {name}) if self.after else []
        self.parents = {parent: sides.outcomes[parent] for parent in reads if parent in sides.outcomes}
        self.whole = Place(name, None)
        self.result = Verdict()

    def verdict(self, doubt: Gap | None) -> Verdict:
        if self.after is None:
            self._deleted()
        elif doubt:
            self._unknown(doubt)
        elif self.is_edited or not self._fails_with_parent(self.after):
            try:
                self._changed(self.before, self.after) if self.before else self._added(self.after)
            except UnreadableError as error:
                self._unknown(_gap(self.name, error))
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

    def _unknown(self, gap: Gap) -> None:
        self.result = Verdict(gaps=[gap])
        if self.before is None:
            self.result.outcome = Outcome(unknown_table(self.name))
            return
        causes = [place for name, parent in self.parents.items() for place in _harm(name, parent)]
        self.result.effects = [Effect(cause, self.whole, "rows") for cause in causes]
        if self.is_edited:
            self.result.edits.append(Edit(self.whole, "rows"))
        if causes or self.is_edited:
            self._everything()

    def _fails_with_parent(self, after: Table) -> bool:
        for name, parent in self.parents.items():
            if parent.failure or parent.is_deleted:
                fate = "will not build" if parent.failure else "is deleted"
                causes = list(parent.affected.values()) if parent.is_deleted and not parent.relation.stars else []
                self._fail(f"it reads {name}, which {fate}", causes or [Place(name, None)])
        if missing := sorted(after.missing - (self.before.missing if self.before else set()) - set(self.parents)):
            self._fail(f"it reads {missing[0]}, which does not exist", [])
        return bool(self.result.outcome and self.result.outcome.failure)

    def _fail(self, reason: str, causes: list[Place]) -> None:
        earlier = self.result.outcome.failure if self.result.outcome else None
        self._everything().failure = earlier or reason
        if not causes and not self.result.edits:
            self.result.edits.append(Edit(self.whole, "rows"))
        causes = causes or [edit.place for edit in self.result.edits]
        self.result.effects += [Effect(cause, self.whole, "build") for cause in causes]

    def _added(self, after: Table) -> None:
        form = self.sides.base.form(after, set(), self.sides.head)
        listed = [each for each in form.relation.columns if not each.is_star]
        self.result.edits = [
            column_edit(self.name, Pair(each, each, "added"), form, form, self.language) for each in listed
        ]
        outcome = Outcome(scanned(self.name, form.relation.columns), definition=form.relation)
        outcome.added = {each.key: Place(self.name, each.name) for each in listed}
        outcome.keys = self.sides.base.declared_keys(after)
        causes = [place for name, parent in self.parents.items() for place in _harm(name, parent)]
        if causes and form.faults:
            self._fail(form.faults[0].reason, self._causes_of(form.faults[0]))
        elif form.faults:
            self._fail(form.faults[0].reason, [])
        else:
            self.result.outcome = outcome

    def _changed(self, before: Table, after: Table) -> None:
        base = self.sides.base
        evidence: Evidence = set()
        old, new = base.form(before, evidence), base.form(after, evidence, self.sides.head)
        if old.guessed or new.guessed:
            old, new = base.form(before, evidence), base.form(after, evidence, self.sides.head)
        base.relations.setdefault(self.name, scanned(self.name, old.relation.columns))
        difference = compare(old.relation, new.relation)
        alone = new if not self.parents else base.form(after, evidence) if self.is_edited else old
        known = {fault.reason for fault in old.faults}
        faults = [fault for fault in new.faults if fault.reason not in known]
        own = compare(old.relation, alone.relation) if alone is not new and alone.faults == old.faults else difference
        if faults:
            is_own = self.is_edited and (faults[0] in alone.faults or not self.parents)
            self._edits(own if self.is_edited else Difference(False), old, alone)
            self._fail(faults[0].reason, [] if is_own else self._causes_of(faults[0]))
            return
        reads_as = new.relation
        if self.is_edited and difference.is_redefinition:
            difference, reads_as = through_parents(self.sides, before, after, difference, (old, new), evidence)
        self._follow(difference, own, old, new, reads_as)
        if before.settings != after.settings:
            self.result.edits.append(settings_edit(self.name, before.settings, after.settings))
        self._conclude(difference, old.relation, new.relation, after)

    def _edits(self, difference: Difference, old: Form, new: Form) -> None:
        pairs = [*difference.pairs.values(), *(Pair(each, each, "added") for each in difference.added)]
        self.result.edits += [column_edit(self.name, pair, old, new, self.language) for pair in pairs if pair.kind]
        if difference.rows:
            self.result.edits.append(rows_edit(self.name, old, new, self.language))

    def _follow(self, difference: Difference, own: Difference, old: Form, new: Form, reads_as: Relation) -> None:
        """Put each difference down to an edit of this table, or to an effect from upstream, or both."""
        mine = Difference(difference.rows and own.rows)
        if not self._rows_effects(reads_as, new) and difference.rows and not mine.rows:
            causes = self._layout_causes(old.relation.rows.term.reads ^ new.relation.rows.term.reads)
            self.result.effects += [Effect(cause, self.whole, "rows") for cause in causes]
            mine.rows = not causes
        shared = row_parts(reads_as)
        for key, pair in difference.pairs.items():
            has_cause = self._column_effects(pair, reads_as, shared)
            if pair.kind and ((key in own.pairs and own.pairs[key].kind) or not (has_cause or difference.rows)):
                mine.pairs[key] = pair
        new_here = {each.key for each in own.added}
        mine.added = [each for each in difference.added if each.key in new_here]
        self._edits(mine, old, new)
        if difference.hides_drops and not difference.rows:
            self.result.gaps.append(_hidden_drops(self.name))

    def _rows_effects(self, relation: Relation, form: Form) -> bool:
        reads = relation.rows.term.reads.union(*(star.term.reads for star in relation.stars))
        sources = self.sides.sources(reads)
        clauses = pieces(form.relation.notes) if any(source.column for source in sources) else []
        for source in sources:
            key = next(
                (key for key, place in self.sides.outcomes[source.table].affected.items() if place == source), None
            )
            clause = clause_reading(Place(source.table, key), clauses, self.language)
            self.result.effects.append(Effect(source, self.whole, "rows", clause))
        return bool(sources)

    def _column_effects(self, pair: Pair, relation: Relation, shared: set) -> bool:
        reading = next(iter(relation.named(pair.new.key)), pair.new) if pair.new else pair.old
        if pair.kind in ("dropped", "renamed"):
            sources = self.sides.sources(frozenset(value_inputs(pair.old.term, shared)), renames=True)
        elif self.sides.sources(reading.term.reads):
            sources = self.sides.sources(frozenset(value_inputs(reading.term, shared)))
        else:
            sources = []
        if not sources and pair.kind and not self.is_edited:
            sources = self._layout_causes(pair.old.term.reads ^ reading.term.reads)
        whole = {effect.source for effect in self.result.effects if effect.target == self.whole}
        sources = [source for source in sources if source.column or source not in whole]
        expression = expression_of(pair.new or pair.old, self.language) if sources else None
        target = Place(self.name, pair.old.name)
        self.result.effects += [Effect(source, target, "column", expression) for source in sources]
        return bool(sources)

    def _layout_causes(self, reads: frozenset[Place]) -> list[Place]:
        """The columns, added or gone upstream, that made a term read other things."""
        causes = set()
        for table, key in reads:
            if (parent := self.parents.get(table)) and key:
                causes.add(parent.added.get(key) or parent.affected.get(key))
        return sorted(filter(None, causes), key=place_order)

    def _causes_of(self, fault: Fault) -> list[Place]:
        moved: list[tuple[str, Place]] = []
        for parent in self.parents.values():
            moved += parent.added.items()
            moved += [(key, place) for key, place in parent.affected.items() if not parent.relation.named(key)]
        named = [place for key, place in moved if key.lower() == fault.key.lower()]
        return sorted(set(named or [place for _, place in moved]), key=place_order)

    def _conclude(self, difference: Difference, old: Relation, new: Relation, after: Table) -> None:
        result, pairs = self.result, difference.pairs
        targets = {*(effect.target for effect in result.effects), *(e.place for e in result.edits if e.kind != "added")}
        affected = {key: place for key, pair in pairs.items() if (place := Place(self.name, pair.old.name)) in targets}
        changed = {
            key for key in affected if pairs[key].kind != "renamed" or self.sides.sources(pairs[key].old.term.reads)
        }
        self._feed_back(pairs, new, after, affected, changed)
        rows = any(each.target == self.whole for each in result.effects) or self.whole in targets
        if rows:
            affected = {key: Place(self.name, pair.old.name) for key, pair in pairs.items()}
        relation = self._as_read(difference, new, changed)
        was = self.sides.base.relation(self.name)
        keys = self._keys(difference, old, new, after, changed, rows)
        if (
            affected
            or rows
            or [(c.key, c.without) for c in was.columns] != [(c.key, c.without) for c in relation.columns]
        ):
            olds = {pair.new.key: key for key, pair in pairs.items() if pair.new}
            definition = new.with_columns(altered(each, key=olds.get(each.key, each.key)) for each in new.columns)
            added = {each.key: self._origin(each.name, each.term.reads) for each in difference.added}
            added |= {
                pair.new.key: affected[key]
                for key, pair in pairs.items()
                if pair.new and pair.kind == "renamed" and key in affected
            }
            result.outcome = Outcome(relation, rows, affected, changed, added, keys=keys, definition=definition)

    def _origin(self, name: str, reads: frozenset[Place]) -> Place:
        place = Place(self.name, name)
        is_own = any(edit.place == place for edit in self.result.edits)
        return place if is_own else next(iter(self._layout_causes(reads)), place)

    def _feed_back(
        self, pairs: dict[str, Pair], new: Relation, after: Table, affected: dict[str, Place], changed: set[str]
    ) -> None:
        """A table that reads itself, or is merged on a key, passes a change of one column on to others."""
        named = {word.lower() for value in after.settings.values() for word in re.findall(r"\w+", value)}
        pending = sorted(changed) if named or len(after.queries) > 1 or self.name in after.reads else []
        for key in pending:
            if key in named or Place(self.name, key) in new.rows.term.reads:
                self.result.effects.append(Effect(affected[key], self.whole, "rows"))
            for other, pair in pairs.items():
                if pair.new and other not in changed and Place(self.name, key) in pair.new.term.reads:
                    affected[other] = Place(self.name, pair.old.name)
                    changed.add(other)
                    pending.append(other)
                    self.result.effects.append(Effect(affected[key], affected[other], "column"))

    def _as_read(self, difference: Difference, new: Relation, changed: set[str]) -> Relation:
        """The head's table to its readers. A column that is still the base's has the base's term, by any name."""
        was, relation = self.sides.base.relation(self.name), scanned(self.name, new.columns)
        olds = {pair.new.key: key for key, pair in difference.pairs.items() if pair.new}
        gone = {key for key, pair in difference.pairs.items() if pair.kind in ("dropped", "renamed")}
        columns = []
        for each in relation.columns:
            if each.is_star:
                each = altered(each, without=each.without | gone)
            elif (key := olds.get(each.key)) is not None:
                kept = was.named(key)
                same = kept[0].term if kept and key not in changed else None
                each = altered(
                    each, term=same or column(scan(self.name), key, each.term.type if key in changed else None)
                )
            columns.append(each)
        return relation.with_columns(columns)

    def _keys(
        self, difference: Difference, old: Relation, new: Relation, after: Table, changed: set[str], rows: bool
    ) -> list[frozenset[str]]:
        """The declared keys that the change cannot have broken. One that holds for the same rows held before."""
        olds = {pair.new.key: key for key, pair in difference.pairs.items() if pair.new}
        keys = [frozenset(olds.get(each, each) for each in key) for key in self.sides.base.declared_keys(after)]
        keys = [key for key in keys if not key & changed]
        if not rows:
            self.sides.base.more_keys[self.name] = keys
        is_subset = old.rows.members == new.rows.members and old.rows.predicates <= new.rows.predicates
        return keys if not rows or (is_subset and not self.sides.sources(old.rows.term.reads)) else []


def _harm(name: str, outcome: Outcome) -> list[Place]:
    return [Place(name, None)] if outcome.rows else list(outcome.affected.values())


def _gap(name: str, error: UnreadableError) -> Gap:
    if not error.rendered:
        return Gap(
            name, error.reason, "Fix the template, or pass compiled manifests with --base-manifest and --manifest."
        )
    at = f" (line {error.line})" if error.line else ""
    return Gap(name, f"Its SQL {error.reason}{at}.", "Check the SQL and --dialect; until then, review it by hand.")


def _hidden_drops(name: str) -> Gap:
    return Gap(
        name,
        "It no longer selects `*` from a table whose columns are not known, so it may have lost some.",
        "Give downwind the columns of that table: run `dbt docs generate`, or use a catalog that has its schema.",
    )
