"""Expands SQLMesh's `@` macros and its Jinja. What only a run could tell becomes an unknown value."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from downwind.project.readers.sqlmesh import code
from downwind.project.readers.sqlmesh.syntax import Statement, closing, items, members, normal, unquoted
from downwind.project.templates import limits, sandbox
from downwind.project.templates.unknown import WORD, Named, Unknown, current_guesses
from downwind.repository.files import Files, UnreadableError
from downwind.sql.lexing import SqlToken, tokens_of

_BY_HAND = "Review the model by hand."
_JINJA_MACRO = re.compile(r"\{%[-+]?\s*macro\s+(\w+).*?\{%[-+]?\s*endmacro\s*[-+]?%\}", re.DOTALL)
_IN_A_NAME = re.compile(r"@\{(\w+)\}|@(\w+)")
_CONSTANT = r"'[^']*'|\d+"
_CLAUSES = ("with", "join", "where", "group_by", "having", "order_by", "limit")
# Their SQL depends on a table's columns, or is a whole query.
_UNREAD = ("date_spine", "deduplicate", "filter", "pivot", "reduce", "sql", "union")
_OMITTED = "\0"


@dataclass(frozen=True)
class Library:
    """The files of `macros`, and those that the project's Python imports, by their paths."""

    texts: Mapping[str, str]
    files: Files = field(compare=False)
    _constants: dict[str, list[str] | None] = field(default_factory=dict, compare=False)

    def constant(self, name: str) -> list[str] | None:
        if name not in self._constants:
            self._constants[name] = code.constant(self.files, list(self.python_files), self.python[name])
        return self._constants[name]

    def doubtful(self, base: "Library") -> list[code.Function]:
        """The interpreter skips some of Python, so edited code that gives the same list is not proven to."""
        edited = (
            name
            for name in self._constants
            if name in base.python and base.python[name].digest != self.python[name].digest
        )
        return [
            self.python[name]
            for name in sorted(edited)
            if self.constant(name) and self.constant(name) == base.constant(name)
        ]

    @cached_property
    def python_files(self) -> dict[str, str]:
        return {path: text for path, text in self.texts.items() if path.endswith(".py")}

    @cached_property
    def python(self) -> dict[str, code.Function]:
        files = self.python_files
        found = (each for path, text in files.items() for each in code.decorated("macro", path, text, files))
        return {each.name.lower(): each for each in found}

    @cached_property
    def jinja(self) -> dict[str, str]:
        texts = (text for path, text in self.texts.items() if path.endswith(".sql"))
        return {match[1]: match[0] for text in texts for match in _JINJA_MACRO.finditer(text)}


@dataclass(frozen=True)
class Macros:
    """Use it only while `guessing`. `local` has the SQL of what `@DEF`, a blueprint or a lambda names.

    `in_names` gathers the variables that are put into a name or a string, where only the default gateway's value fits.
    """

    dialect: str
    library: Library
    variables: Mapping[str, list[Any]]
    local: dict[str, str]
    in_names: set[str]

    def rendered(self, statement: Statement) -> sandbox.Rendered:
        lines = tuple(range(statement.line, statement.line + statement.text.count("\n") + 1))
        text, lines = self._jinja(statement) if statement.is_jinja else (statement.text, lines)
        try:
            with limits.budget():
                return sandbox.Rendered(self.expanded(text), lines)
        except RecursionError:
            raise UnreadableError("Its macros nest or recurse too deeply.", _BY_HAND) from None

    def expanded(self, sql: str) -> str:
        """Every line keeps its number. As in SQLMesh, what a macro gives gets no brackets around it."""
        if "@" not in sql:
            return sql
        tokens, pieces, done = tokens_of(sql, self.dialect), list[str](), 0
        for at, (word, start, end) in enumerate(tokens):
            following = tokens[at + 1] if at + 1 < len(tokens) and tokens[at + 1].start == end else None
            if start < done or not (word == "@" or (word[0] in '"`' and "@{" in word)):
                continue
            if word != "@":
                text = self.filled(sql[start:end])
            elif following and following.word[0] in "'\"":
                text, end = self.filled(sql[end : following.end]), following.end
            elif not (match := _IN_A_NAME.match(sql, start)) or sql[start - 1 : start] == "@":
                continue  # an operator, such as `@>`
            elif match[2] and (last := _end_of_call(tokens, at + 2)):
                arguments = items(sql[tokens[at + 2].end : tokens[last].start], self.dialect)
                text, end = self._call(match[2].lower(), arguments), tokens[last].end
            else:
                is_name = match[1] or sql.startswith(".", match.end()) or re.match(r"[\w.]", sql[start - 1 : start])
                text, end = self.filled(match[0]) if is_name else self._value(match[2].lower()), match.end()
            limits.spend(steps=1)
            limits.check_size(sum(map(len, pieces)) + len(text))
            pieces += [sql[done:start], text.replace("\n", " "), "\n" * sql.count("\n", start, end)]
            done = end
        # A list closes up over an item that `@IF` left out.
        return re.sub(rf"{_OMITTED}(\s*),|,(\s*){_OMITTED}|{_OMITTED}", r"\1\2", "".join([*pieces, sql[done:]]))

    def filled(self, text: str) -> str:
        """In a name or a string, a variable is its bare text."""

        def bare(match: re.Match[str]) -> str:
            name = (match[1] or match[2]).lower()
            if name in self.local or name not in self.variables:
                return unquoted(self._value(name))
            self.in_names.add(name)
            return str(self.variables[name][0])

        return _IN_A_NAME.sub(bare, text)

    def _value(self, name: str) -> str:
        if name in self.local:
            return self.local[name]
        values = list(map(as_sql, self.variables.get(name, ())))
        return values[0] if len(values) == 1 else str(Unknown(name, tuple(values)))

    def _call(self, name: str, given: list[str]) -> str:
        if name in self.local:
            return self._applied(self.local[name], list(map(self.expanded, given)))
        if function := self.library.python.get(name):
            if not given and (listed := self.library.constant(name)):
                return ", ".join(listed)
            return str(Unknown(name, (*self._arguments(given), f"'{function.digest}'", *function.texts)))
        match name, given:
            case "def", [variable, value]:
                self.local[variable.lower()] = value if _lambda(value) else self.expanded(value)
                return ""
            case "insert_seed", []:
                return ""  # it only marks where a seed's rows are loaded
            case (("var" | "blueprint_var"), [variable, *default]):
                key = unquoted(variable).lower()
                is_set = key in self.local or key in self.variables
                return self._value(key) if is_set else str(Unknown(key, tuple(map(self.expanded, default))))
            case "if", [condition, then, *otherwise] if (holds := self._decided(condition)) is not None:
                return self.expanded(then if holds else "".join(otherwise[:1])) or _OMITTED
            case "each", [*values, function_] if not WORD.search(spelled := self.expanded(", ".join(values))):
                return (
                    ", ".join(self._applied(function_, [each]) for each in members(spelled, self.dialect)) or _OMITTED
                )
            case _, [condition] if name in _CLAUSES and self._decided(condition):
                return name.replace("_", " ")
            case "star", [relation, *rest]:
                return self._star(relation, rest)
            case _ if name in (*_CLAUSES, *_UNREAD, "each"):
                raise UnreadableError(f"Its macro @{name.upper()} cannot be expanded without running it.", _BY_HAND)
        arguments = self._arguments(given)
        if write := _OPERATORS.get(name):
            return write([f"({each})" for each in arguments if each.lower() not in ("", "null")])
        return str(Unknown(name, arguments))

    def _arguments(self, given: list[str]) -> tuple[str, ...]:
        return tuple(re.sub(r"^(\w+)\s*:=", r"'\1' ||", self.expanded(each)) for each in given)

    def _applied(self, function: str, values: list[str]) -> str:
        if not (parts := _lambda(function)):
            raise UnreadableError("A macro is given something other than a lambda to call.", _BY_HAND)
        bound = dict(zip(map(str.lower, members(parts[1], self.dialect)), values, strict=False))
        body = parts[2]
        for word, start, end in reversed(tokens_of(body, self.dialect)):
            if word in bound and body[start - 1 : start] not in ("@", "{"):
                body = body[:start] + bound[word] + body[end:]
        return replace(self, local=self.local | bound).expanded(body)

    def _decided(self, condition: str) -> bool | None:
        text = normal(self.expanded(condition), self.dialect)
        if match := re.fullmatch(rf"({_CONSTANT}) (=|! =|< >) ({_CONSTANT})", text):
            return (match[1] == match[3]) == (match[2] == "=")
        return {"true": True, "not false": True, "false": False, "not true": False}.get(text)

    def _star(self, relation: str, rest: list[str]) -> str:
        named = {match[1]: match[2] for each in rest if (match := re.match(r"(?s)(\w+)\s*:=\s*(.*)", each))}
        placed = (each for each in rest if ":=" not in each)
        given = dict(zip(("alias", "exclude", "prefix"), placed, strict=False)) | named
        if given.keys() & {"prefix", "suffix"}:
            raise UnreadableError("Its macro @STAR renames columns that only the warehouse knows.", _BY_HAND)
        excluded = ", ".join(members(self.expanded(given.get("exclude", given.get("except_", ""))), self.dialect))
        table = self.expanded(given.get("alias", relation)).rpartition(".")[2]
        return f"{table}.* except ({excluded})" if excluded else f"{table}.*"

    def _jinja(self, statement: Statement) -> sandbox.Rendered:
        def variable(name: str, default: Any = None) -> Any:
            if name.lower() in self.local:
                return unquoted(self.local[name.lower()])
            values = self.variables.get(name.lower(), [default])
            return values[0] if len(values) == 1 else Unknown(name, tuple(map(as_sql, values)))

        def find(name: str) -> Any:
            if source := self.library.jinja.get(name):
                return sandbox.define(source, name, names)
            return variable(name) if name in self.local or name in self.variables else Named(name)

        names = sandbox.TemplateNames({"var": variable, "blueprint_var": variable}, find)
        rendered = sandbox.render(statement.text, names, statement.line)
        if current_guesses().asked:
            raise UnreadableError("Its Jinja branches on a value that only a run supplies.", _BY_HAND)
        return rendered._replace(text=rendered.text.rstrip().removesuffix(";"))


def as_sql(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_sql, value))}]"
    if isinstance(value, bool | int | float):
        return str(value).lower()
    return "null" if value is None else "'{}'".format(str(value).replace("'", "''"))


def _end_of_call(tokens: list[SqlToken], at: int) -> int | None:
    is_call = at < len(tokens) and tokens[at].word == "(" and tokens[at - 1].end == tokens[at].start
    return closing(tokens, at) if is_call else None


def _lambda(text: str) -> re.Match[str] | None:
    return re.fullmatch(r"(?s)(\w+|\([\w\s,]*\))\s*->(?!>)\s*(?!\s|')(.*)", text)


def _safely(sign: str) -> Callable[[list[str]], str]:
    def write(terms: list[str]) -> str:
        all_null = " and ".join(f"{term} is null" for term in terms)
        return f"case when {all_null} then null else {sign.join(f'coalesce({term}, 0)' for term in terms)} end"

    return write


_OPERATORS: dict[str, Callable[[list[str]], str]] = {
    "and": lambda terms: " and ".join(terms) or "true",
    "or": lambda terms: " or ".join(terms) or "true",
    "eval": "".join,
    "safe_add": _safely(" + "),
    "safe_sub": _safely(" - "),
    "safe_div": lambda terms: f"{''.join(terms[:1])} / nullif({''.join(terms[1:])}, 0)",
}
