"""A table's definition in canonical form, whether that is one query, several or none."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache

from msgspec import Struct, field
from msgspec.structs import replace as altered
from sqlglot import exp

from downwind.sql.bind import contracts
from downwind.sql.bind.queries import Form, canonical
from downwind.sql.bind.scope import Fault
from downwind.sql.form.relations import Attribute, Relation, Rows, SourceSpan
from downwind.sql.form.rows.uniqueness import TableKeys
from downwind.sql.form.scalars.algebra import apply
from downwind.sql.form.scalars.literals import is_integral
from downwind.sql.form.terms import REST, Term, anything_in, column, scan, sequence, unordered
from downwind.sql.parse.dialects import DialectRules, parse_type, type_name
from downwind.sql.parse.parser import Parser, UnreadableSqlError
from downwind.sql.revision import Column, Query, Table
from downwind.support import dotted_names

Evidence = set[tuple[str, str]]


class SchemaView(Struct):
    """The other tables, as the queries of one table see them. `own` is how it sees itself."""

    resolve: Callable[[tuple[str, ...]], str | None]
    relation: Callable[[str], Relation]
    is_unique: TableKeys
    own: dict[str, Relation] = field(default_factory=dict)
    scanned: set[str] = field(default_factory=set)
    second_pass: bool = False
    spellings: dict[Term, Term] = field(default_factory=dict)
    links: Mapping[tuple[str, ...], str] = field(default_factory=dict)

    def scan(self, parts: tuple[str, ...]) -> Relation:
        name = (self.links and self.links.get(dotted_names.parts(parts))) or self.resolve(parts)
        if name is None:
            return unknown_table(".".join(parts).lower())
        self.scanned.add(name)
        return self.own.get(name) or self.relation(name)


def unknown_table(name: str) -> Relation:
    return scanned(name, [Attribute(REST, REST, scan(name))])


def scanned(name: str, columns: Iterable[Attribute]) -> Relation:
    """A table with these columns, to its readers."""
    source = scan(name)
    listed = {each.key: each for each in reversed(list(columns))}
    stars = [each for each in columns if each.is_star]
    hidden = frozenset.intersection(*(star.without for star in stars)).union(listed) - {REST} if stars else frozenset()

    def as_read(each: Attribute) -> Attribute:
        if each.is_star:
            return Attribute(REST, REST, column(source, REST), origin=name, without=hidden)
        term = column(source, each.key, each.term.type)
        term.is_integral = is_integral(each.term)
        return Attribute(
            each.key, each.name, term, loose=each.loose, provisional=each.provisional, may_be_absent=each.may_be_absent
        )

    attributes = [as_read(listed[key]) for key in dict.fromkeys(each.key for each in columns)]
    return Relation(Rows.of(source), tuple(attributes))


def declared(name: str, columns: Sequence[Column], complete: bool, language: DialectRules) -> list[Attribute]:
    """Columns that are listed outside SQL. One with the contents of another is the same column."""
    spellings: dict[str, set[str]] = {}
    for each in columns:
        spellings.setdefault(each.name.lower(), set()).add(each.name)
    attributes = []
    for each in columns:
        has_twin = len(spellings[each.name.lower()]) > 1
        key = language.key(each.name, quoted=has_twin)
        kind = _declared_type(each.type, language)
        term = Term("data", label=each.contents or key)
        term = Term("cast", (term,), each.type.upper() if kind is None else kind, kind) if each.type else term
        attributes.append(Attribute(key, each.name, term, loose=not has_twin))
    rest = Attribute(REST, REST, Term("data", label=REST), origin=name, without=frozenset(spellings))
    return attributes if complete and columns else [*attributes, rest]


@lru_cache(maxsize=4096)
def _declared_type(text: str | None, language: DialectRules) -> str | None:
    kind = parse_type(text, language) if text else None
    # Documentation often leaves out a precision, and then a cast to the bare type is no idle one.
    sized = ("decimal", "char", *(("varchar", "nvarchar", "nchar") if language.varchar_has_default_length else ()))
    is_vague = kind is None or (kind.is_type(*sized) and not kind.expressions)
    return None if kind is None or is_vague else type_name(kind, language)


def form_of(table: Table, parser: Parser, reading: SchemaView, evidence: Evidence) -> Form:
    if table.problem:
        raise UnreadableSqlError(table.problem, rendered=False, hint=table.problem_hint)
    asked: list[tuple[str, frozenset[str]]] = []
    table_keys = reading.is_unique

    def is_unique(name: str, keys: frozenset[str]) -> bool:
        asked.append((name, keys))
        return table_keys(name, keys)

    reading = altered(
        reading, is_unique=is_unique, own={table.name: unknown_table(table.name)}, scanned=set(), links=table.links
    )
    variants: dict[str, Form] = {}
    unmet: list[list[Fault]] = []
    if all(query.variant for query in table.queries):
        columns = declared(table.name, table.columns, table.complete, parser.language)
        columns = [altered(each, provisional=table.may_have_more) for each in columns]
        if table.columns or not table.queries:
            variants[""] = Form(Relation(Rows.of(Term("declared")), tuple(columns)))
    built = None
    for query in sorted(table.queries, key=lambda query: query.variant):
        if variants.get("") is not built:
            built = variants[""]
            reading.own[table.name] = scanned(table.name, built.relation.columns)
        form = variants[query.variant] = _query_form(query, parser, reading, evidence)
        if table.required or table.has_contract:
            unmet.append(list(contracts.unmet(table, form.relation, parser.language)))
        if not query.variant and table.complete:
            variants[""] = _as_declared(form, table, parser.language)
        elif not query.variant and table.casts_to_contract:
            variants[""] = altered(form, relation=contracts.rounded(table, form.relation, parser.language))
    form = altered(variants[""] if list(variants) == [""] else _combined(variants), asked=asked)
    # A variant may rest on a guess, so only what is wrong with all of them is certain.
    if faults := [fault for first in unmet[:1] for fault in first if all(fault in other for other in unmet)]:
        form = altered(form, faults=[*form.faults, *faults])
    if unseen := table.reads - reading.scanned - {table.name}:
        # Read by a hook, a macro that runs a query, or code that is not SQL.
        needs = Term("needs", (unordered(map(anything_in, unseen)),))
        rows = Rows(form.relation.rows.members, form.relation.rows.predicates | {needs})
        return altered(form, relation=altered(form.relation, rows=rows))
    return form


def _query_form(query: Query, parser: Parser, reading: SchemaView, evidence: Evidence) -> Form:
    try:
        tree = parser.parse(query.sql)
    except UnreadableSqlError as error:
        raise UnreadableSqlError(error.reason, _in_file(error.line, query)) from None
    form = canonical(tree, parser.language, reading, evidence, has_settings=query.has_settings)
    return altered(form, queries=((tree, query),))


def _as_declared(form: Form, table: Table, language: DialectRules) -> Form:
    """A contract or a CREATE TABLE gives the columns their types, and may have some that the query does not fill."""
    columns = {}
    for each in declared(table.name, table.columns, True, language):
        filled = None if each.is_star else counterpart(each.key, form.relation)
        if filled and each.term.op == "cast":
            filled = altered(filled, term=apply("cast", (filled.term,), each.term.label))
        columns[(filled or each).key] = filled or each
    undeclared = [each for each in form.relation.columns if each.key not in columns and not each.is_star]
    return altered(form, relation=form.relation.with_columns([*columns.values(), *undeclared]))


def _add_written(columns: dict[str, Attribute], main: Relation, relations: dict[str, Relation]) -> None:
    """A script may write a column that the query which builds the table has only behind its star, or not at all."""
    writes = (relation for name, relation in relations.items() if name.startswith(("create", "insert", "update")))
    for each in (each for relation in writes for each in relation.columns):
        if not (each.is_star or each.key in columns or main.named(each.key)):
            columns[each.key] = counterpart(each.key, main) or each
            if REST in columns:
                columns[REST] = altered(columns[REST], without=columns[REST].without | {each.key})


def _combined(variants: dict[str, Form]) -> Form:
    """One form that differs wherever a variant does."""
    relations = {name: form.relation for name, form in variants.items()}
    main = relations.get("")
    firsts: dict[str, Attribute] = {}
    for relation in [main] if main else relations.values():
        for each in relation.columns:
            firsts.setdefault(each.key, each)

    if main and variants[""].queries:
        _add_written(firsts, main, relations)

    # Most of a table's many UPDATEs write few of its many columns.
    writers: dict[str, list[int]] = {}
    ordered = list(relations.items())
    for at, (_, relation) in enumerate(ordered):
        for key in {each.key.lower() for each in relation.columns}:
            writers.setdefault(key, []).append(at)

    # An UPDATE adds and removes no rows, so its filter decides only the columns that it sets. That of a MERGE's
    # clause also decides which rows are left to the later clauses.
    updates = {
        name
        for name, relation in ordered
        if name.rpartition(" ")[0] == "update"
        and all(each.key in firsts and not each.is_star for each in relation.columns)
    }

    def written_by(name: str, column: Attribute) -> Term:
        return Term("variant", (column.term, relations[name].rows.term) if name in updates else (column.term,), name)

    def in_all(first: Attribute) -> Attribute:
        likely = (ordered[at] for at in sorted({*writers[first.key.lower()], *writers.get(REST, ())}))
        found = {name: each for name, relation in likely if (each := counterpart(first.key, relation))}
        # An UPDATE that leaves a column out keeps its old values, so it matters even if it computes the same.
        differing = {name for name, each in found.items() if each.term != first.term or name.startswith("update")}
        others = [written_by(name, each) for name, each in found.items() if name in differing]
        if not others or first.is_star:
            return first
        term = Term("variants", (first.term, *others), type=first.term.type)
        notes = [each.note for each in found.values() if each.note]
        return altered(first, term=term, note=SourceSpan("", term, notes))

    def rows_of(name: str, relation: Relation) -> Term:
        return Term("variant", (relation.rows.term, sequence(star.content for star in relation.stars)), name)

    rows = Rows.of(Term("variants", (rows_of(name, each) for name, each in ordered if name not in updates)))
    if main and updates == relations.keys() - {""}:
        rows = main.rows
    notes = tuple(note for relation in relations.values() for note in relation.notes)
    return Form(
        Relation(rows, tuple(map(in_all, firsts.values())), notes),
        # A branch that the environment's defaults do not take may never run, like one that is there for a linter.
        [
            fault._replace(is_certain=False) if "branch" in name else fault
            for name, form in variants.items()
            for fault in form.faults
        ],
        [term for form in variants.values() for term in form.mentioned],
        any(form.guessed for form in variants.values()),
        [query for form in variants.values() for query in form.queries],
        {key for form in variants.values() for key in form.listed},
    )


def counterpart(key: str, relation: Relation) -> Attribute | None:
    """The column of this name, be it listed or behind a star."""
    if listed := relation.named(key):
        return listed[0]
    stars = [star.picked(key) for star in relation.stars if key not in star.without]
    return (
        altered(stars[0], term=Term("either", (unordered(s.term for s in stars),)))
        if stars[1:]
        else next(iter(stars), None)
    )


def line_of(note: SourceSpan | None, form: Form) -> int | None:
    """The line in the table's file at which a piece of SQL starts."""
    if note is None or isinstance(note.node, str):
        return None
    root: exp.Expr = note.node.root()
    query = next((query for tree, query in form.queries if tree is root), None)
    line = min(filter(None, (node.meta_get("line") for node in note.node.walk())), default=None)
    return _in_file(line, query) if query else None


def _in_file(line: int | None, query: Query) -> int | None:
    return query.source_lines[min(line, len(query.source_lines)) - 1] if line and query.source_lines else line
