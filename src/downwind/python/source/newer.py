"""Parses the syntax of Python 3.12 to 3.14 on any Python, so that a review does not depend on which one runs it."""

import ast
import re

from downwind.support.regexes import regex

_TOKEN = regex(r"""#.*|(?:(?<!\w)([A-Za-z]{1,2}))?('''|\"\"\"|'|")|!=|[][(){}:!]""")
_IN_STRING = regex(r"""\\N\{[^{}\n]*\}|\\[^{}]|[{}'"\n]""")
_PARAMETERS = r"\[\s*[\w*](?:[^][]|\[(?:[^][]|\[[^][]*\])*\])*+\]"
_GENERIC = regex(rf"^([ \t]*(?:(?:async +)?def|class) +\w+ *)({_PARAMETERS})", re.MULTILINE)
_ALIAS = regex(rf"^([ \t]*)type +(\w+) *({_PARAMETERS})?(?= *=)", re.MULTILINE)
_EXCEPT = regex(r"^([ \t]*except\*? +)([\w.]+(?:, *[\w.]+)+)(?= *:)", re.MULTILINE)
_SHOWN = regex(r"(?<![=!<>])=\s*\Z")  # as in f"{rows=}"
_HELD = "__downwind_string_"


def parse_newer(text: str) -> ast.Module:
    """Types are dropped. A template string counts as an f-string. Raises what `ast.parse` does."""
    scanner = _Scanner(text.replace("\r\n", "\n"))
    code = _GENERIC.sub(lambda found: found[1] + _continued(found[2]), scanner.code())
    code = _ALIAS.sub(lambda found: found[1] + found[2] + _continued(found[3] or ""), code)
    tree = ast.parse(_EXCEPT.sub(r"\1(\2)", code))
    scanner.visit(tree)
    return tree


def _continued(text: str) -> str:
    return " \\\n" * text.count("\n")


class _Scanner(ast.NodeTransformer):
    """Puts a numbered stand-in for each string into the code, and then the strings into the tree of that code."""

    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0
        self._strings: list[list[ast.expr]] = []

    def code(self, *, is_field: bool = False) -> str:
        """All the rest, or the expression of an f-string's field."""
        pieces, depth = [], 0
        while token := _TOKEN.search(self._text, self._at):
            pieces.append(self._text[self._at : token.start()])
            self._at = token.end()
            if is_field and not depth and token[0] in ("}", ":", "!"):
                self._at = token.start()
                return "".join(pieces)
            if token[2]:
                pieces.append(self._stand_in(token))
            elif not token[0].startswith("#"):
                depth += (token[0] in "([{") - (token[0] in ")]}")
                pieces.append(token[0])
        if is_field:
            raise SyntaxError
        return "".join([*pieces, self._text[self._at :]])

    def _stand_in(self, start: re.Match[str]) -> str:
        word = start[1] or ""
        prefix = word.lower() if set(word.lower()) <= set("bfrtu") else ""  # or else a keyword, as in `x in"ab"`
        parts = self._parts(prefix, start[2], start[2])
        self._strings.append(parts)
        rest = _continued(self._text[start.end() : self._at])
        return f"{'' if prefix else word} f'{{{_HELD}{len(self._strings) - 1}}}'{rest}".lstrip()

    def _parts(self, prefix: str, quote: str, end: str) -> list[ast.expr]:
        """Of a string, or of the format that follows a field's colon."""
        parts: list[ast.expr] = []
        literal, has_fields = "", "f" in prefix or "t" in prefix
        while found := _IN_STRING.search(self._text, self._at):
            mark = "\\N" if "r" in prefix and found[0].startswith("\\N") else found[0]
            literal += self._text[self._at : found.start()]
            self._at = found.start()
            if self._skip(end):
                return [*parts, _constant(literal, prefix, quote)]
            self._at += len(mark)
            if has_fields and mark in "{}" and not (end == quote and self._skip(mark)):
                parts += [_constant(literal, prefix, quote), *self._field(prefix, quote)]
                literal = ""
            else:
                literal += mark
        raise SyntaxError

    def _field(self, prefix: str, quote: str) -> list[ast.expr]:
        start, code = self._at, self.code(is_field=True)
        shown: list[ast.expr] = [ast.Constant(self._text[start : self._at])] if _SHOWN.search(code) else []
        value = self.visit(ast.parse(f"({_SHOWN.sub('', code)})", mode="eval").body)
        conversion = next((ord(letter) for letter in "ars" if self._skip(f"!{letter}")), -1)
        spec = _joined(self._parts(prefix, quote, "}")) if self._skip(":") else None
        if not (spec or self._skip("}")):
            raise SyntaxError
        if shown and not spec and conversion < 0:
            conversion = ord("r")
        return [*shown, ast.FormattedValue(value, conversion, spec)]

    def _skip(self, text: str) -> bool:
        is_next = self._text.startswith(text, self._at)
        self._at += len(text) if is_next else 0
        return is_next

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        names = (each.id for each in ast.walk(node) if isinstance(each, ast.Name))
        joined = _joined([part for name in names for part in self._strings[int(name.removeprefix(_HELD))]])
        is_plain = all(isinstance(part, ast.Constant) for part in joined.values)
        string = (joined.values or [ast.Constant("")])[0] if is_plain else joined
        for each in ast.walk(string):
            ast.copy_location(each, node)
        return string


def _constant(literal: str, prefix: str, quote: str) -> ast.Constant:
    # The space keeps a last quote or backslash from the closing quote.
    return ast.Constant(ast.literal_eval(f"{re.sub('[ft]', '', prefix)}{quote}{literal} {quote}")[:-1])


def _joined(parts: list[ast.expr]) -> ast.JoinedStr:
    """With no empty text, and no two texts in a row, as Python's own parser gives it."""
    values: list[ast.expr] = []
    for part in parts:
        match values[-1:], part:
            case [ast.Constant(value=str(earlier))], ast.Constant(value=str(text)):
                values[-1] = ast.Constant(earlier + text)
            case [ast.Constant(value=bytes(earlier_bytes))], ast.Constant(value=bytes(more)):
                values[-1] = ast.Constant(earlier_bytes + more)
            case _ if not (isinstance(part, ast.Constant) and part.value == ""):
                values.append(part)
    return ast.JoinedStr(values)
