"""For a table that builds on both sides: puts each difference down to its own edit, to a parent, or to both."""

import re

from msgspec.structs import replace as altered

from downwind.report import Gap
from downwind.sql.bind.forms import scanned
from downwind.sql.bind.queries import Form
from downwind.sql.compare.differences import Difference, Pair
from downwind.sql.compare.edits import edits_of, settings_edit
from downwind.sql.compare.revision_pair import Outcome, RevisionPair, TableComparison
from downwind.sql.compare.widening import changing_type, changing_value, is_widening
from downwind.sql.form.explain import clause_reading, expression_of, pieces
from downwind.sql.form.relations import Relation
from downwind.sql.form.terms import Term, column, scan
from downwind.sql.parse.dialects import language
from downwind.sql.results import Effect, Layout, Place
from downwind.sql.revision import Table
from downwind.sql.tracing import row_parts, value_inputs


class Attribution:
    """`shown` is the head's definition as it was compared, which may have parents inlined."""

    def __init__(
        self, sides: RevisionPair, after: Table, old: Form, new: Form, shown: Relation, difference: Difference
    ):
        self.sides, self.after, self.old, self.new, self.shown = sides, after, old, new, shown
        self.difference = difference
        self.name = after.name
        self.whole = Place(after.name, None)
        self.language = language(after.dialect)
        self.base_keys = {pair.new.key: key for key, pair in difference.pairs.items() if pair.new}
        self.widened_inputs = sides.widened(new.relation)
        self.verdict = TableComparison()
        self.outcome = Outcome(new.relation)

    def settle(self, before: Table, own: Difference) -> TableComparison:
        """`own` is how the table would differ if its parents had not changed."""
        difference, verdict, outcome = self.difference, self.verdict, self.outcome
        is_explained = self._follow_rows()
        mine = Difference(difference.rows and (own.rows or not is_explained))
        outcome.rows = is_explained or difference.rows or before.row_settings != self.after.row_settings
        shared = row_parts(self.shown)
        for key, pair in difference.pairs.items():
            has_cause = self._follow_column(key, pair, shared)
            if pair.kind and ((key in own.pairs and own.pairs[key].kind) or not (has_cause or outcome.rows)):
                mine.pairs[key] = pair
        new_here = {each.key for each in own.added}
        mine.added = [each for each in difference.added if each.key in new_here or not self._behind(each.term)]
        verdict.edits = edits_of(self.name, mine, self.old, self.new, self.language)
        if before.row_settings != self.after.row_settings:
            verdict.edits.append(settings_edit(self.name, before.row_settings, self.after.row_settings))
        if difference.hides_drops and not difference.rows:
            verdict.gaps.append(_hidden_drops(self.name))
        self._feed_back()
        self._conclude(mine)
        return verdict

    def _follow_rows(self) -> bool:
        terms = [self.shown.rows.term, *(star.term for star in self.shown.stars)]
        reads = frozenset[Place]().union(*(term.reads for term in terms))
        sources = self.sides.sources(reads) | self.sides.places(changing_value(terms[0], self.widened_inputs))
        if not sources and self.difference.rows and not self.sides.differs(self.name):
            sources = self.sides.layout_causes(self.old.relation.rows.term.reads ^ reads)
        clauses = pieces(self.new.relation.notes) if any(source.column for source in sources) else []
        for source in sources:
            self.verdict.effects.append(
                Effect(source, self.whole, "rows", clause_reading(source, clauses, self.language))
            )
        return bool(sources)

    def _follow_column(self, key: str, pair: Pair, shared: set[Term]) -> bool:
        sides, outcome, place = self.sides, self.outcome, Place(self.name, pair.old.name)
        term = next(iter(self.shown.named(pair.new.key)), pair.new).term if pair.new else pair.old.term
        sources = sides.places(changing_value(term, self.widened_inputs))
        if is_tainted := bool(sources or sides.sources(term.reads)):
            sources |= sides.sources(value_inputs(term, shared))
        if pair.kind in ("dropped", "renamed"):
            sources |= sides.sources(value_inputs(pair.old.term, shared), renames=True)
        if not sources and pair.kind and not sides.differs(self.name):
            sources = sides.layout_causes(pair.old.term.reads ^ term.reads)
        typed = sides.places(changing_type(term, self.widened_inputs, self.language))
        if is_tainted or (pair.kind not in (None, "renamed") and not is_widening(pair)):
            outcome.changed.add(key)
        elif typed or is_widening(pair):
            outcome.widened.add(key)
        if pair.kind or sources or typed:
            outcome.affected[key] = place
        # A parent whose rows decide this table's has been accounted for already.
        rows = {effect.source for effect in self.verdict.effects if effect.target == self.whole}
        sources = {source for source in sources | typed if source.column or source not in rows}
        expression = expression_of(pair.new or pair.old, self.language) if sources else None
        self.verdict.effects += [Effect(source, place, "column", expression) for source in sources]
        return bool(sources)

    def _behind(self, term: Term) -> set[Place]:
        return self.sides.layout_causes(term.reads)

    def _feed_back(self) -> None:
        """A table that reads itself, or is merged on a key, passes a change of one column on to others."""
        outcome, effects = self.outcome, self.verdict.effects
        named = {word.lower() for value in self.after.settings.values() for word in re.findall(r"\w+", value)}
        readers = {key: pair for key, pair in self.difference.pairs.items() if self._reads_itself(pair)}
        pending = [] if outcome.rows else sorted(outcome.changed)
        for key in pending:
            if key in named or Place(self.name, key) in self.new.relation.rows.term.reads:
                effects.append(Effect(outcome.affected[key], self.whole, "rows"))
                outcome.rows = True
            for other, (old, new, _) in readers.items():
                if new and other not in outcome.changed and Place(self.name, key) in new.term.reads:
                    outcome.affected[other] = Place(self.name, old.name)
                    outcome.changed.add(other)
                    pending.append(other)
                    effects.append(Effect(outcome.affected[key], outcome.affected[other], "column"))

    def _reads_itself(self, pair: Pair) -> bool:
        return pair.new is not None and any(place.table == self.name for place in pair.new.term.reads)

    def _conclude(self, mine: Difference) -> None:
        outcome, pairs = self.outcome, self.difference.pairs
        if outcome.rows:
            outcome.affected = {key: Place(self.name, pair.old.name) for key, pair in pairs.items()}
        outcome.relation = self._as_read()
        outcome.keys = self._keys()
        outcome.head_keys = {old: new for new, old in self.base_keys.items()}
        own = {each.key for each in mine.added}
        for each in self.difference.added:
            outcome.added[each.key] = (
                Place(self.name, each.name) if each.key in own else min(self._behind(each.term), key=str)
            )
        for key, pair in pairs.items():
            if pair.new and pair.kind == "renamed":
                outcome.added[pair.new.key] = self.whole if outcome.rows else outcome.affected[key]
        layout = Layout(self._returned(self.old.relation), self._returned(self.new.relation))
        outcome.layout = layout if layout.before != layout.after else None
        was = self.sides.base.relation(self.name)
        outcome.is_reshaped = bool(outcome.layout) or _shape(was) != _shape(outcome.relation)
        if outcome.affected or outcome.rows or outcome.is_reshaped:
            self.verdict.outcome = outcome

    def _returned(self, relation: Relation) -> tuple[str, ...]:
        is_kept = self.language.keeps_letter_case
        return tuple("*" if each.is_star else each.name if is_kept else each.key for each in relation.columns)

    def _as_read(self) -> Relation:
        """The head's table to its readers. One that is defined as in the base has the base's term, by any name."""
        was, relation = self.sides.base.relation(self.name), scanned(self.name, self.new.relation.columns)
        gone = {key for key, pair in self.difference.pairs.items() if pair.kind in ("dropped", "renamed")}
        columns = []
        for each in relation.columns:
            if each.is_star:
                each = altered(each, without=each.without | gone)
            elif (key := self.base_keys.get(each.key)) in self.outcome.changed and self.difference.pairs[key].kind:
                each = altered(each, term=column(scan(self.name), key, each.term.type))
            elif key is not None and (same := was.named(key)):
                each = altered(each, term=same[0].term, loose=each.loose and same[0].loose)
            elif key is not None:
                each = altered(each, term=column(scan(self.name), key))
            columns.append(each)
        return relation.with_columns(columns)

    def _keys(self) -> list[frozenset[str]]:
        """The declared keys that the change cannot have broken. One that holds for the same rows held before."""
        base, old, new = self.sides.base, self.old.relation.rows, self.new.relation.rows
        keys = [frozenset(self.base_keys.get(each, each) for each in key) for key in base.declared_keys(self.after)]
        if not self.after.queries and any(each.contents for each in self.after.columns):
            return keys
        keys = [key for key in keys if not key & self.outcome.changed]
        if not self.outcome.rows:
            base.more_keys[self.name] = keys
            return keys
        is_subset = old.members == new.members and old.predicates < new.predicates
        return keys if is_subset and not self.sides.sources(old.term.reads) else []


def _shape(relation: Relation) -> list[tuple[object, ...]]:
    return [(each.key, each.term, each.term.type, each.without) for each in relation.columns]


def _hidden_drops(name: str) -> Gap:
    return Gap(
        name,
        "It no longer selects `*` from a table whose columns are not known, so it may have lost some.",
        "Give downwind the columns of that table: run `dbt docs generate`, or use a catalog that has its schema.",
    )
