"""Split a definition into its statement of meaning, its formulas, and the examples and remarks around them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from downwind.meaning.cues import INLINE_EXAMPLE, OPENS_EXAMPLE, PLACEHOLDER, SentenceRole, remark_kind, role_of
from downwind.meaning.formulas import Formula, read_formula
from downwind.meaning.markup import unmarked

_LABEL = re.compile(r"(?:- )?([A-Za-z][\w .'/&()-]{0,45}):(?: |$)")
_HEADING = re.compile(r"# (?!of )(.{0,60}[^.])")  # not "# of orders", nor a sentence above a rule
_SENTENCE_END = re.compile(
    r"(?<!\b[ei]\.[ge])(?<!\bvs|\bNo)(?<!\b[ie][nx]cl)(?<!\bapprox)(?<!\b[Aa]vg)"
    r"(?!(?<=\b[A-Z][a-z]{2})\. \d)[.!?] |; "  # nor in "Jan. 31"
)
_CODE = re.compile(r"`{1,3}([^`]{1,4000})`{1,3}|\b((?:SUM|COUNT|AVG|MIN|MAX)\(.{1,500}\))")
_LOOKS_LIKE_CODE = re.compile(r"^(?:SELECT|FROM|WHERE|GROUP|ORDER|JOIN|AND|OR)\b|^(?=.*[_(=]).*[^.]$")
# A marker such as "[beta]" or "(DEPRECATED)", or the type of a column.
_TAG = re.compile(
    r"^(?:\[[^\[\]]{1,80}\]|\([A-Z][A-Z\d ]{3,60}\))[ :-]*"
    r"|^(?i:((?:data )?type: )?(?P<type>str|string|int|integer|float|decimal|number|bool|boolean|json|object|array"
    r"|date|timestamp)(?(1)$|, (?=\w)))"
)


@dataclass
class Outline:
    """`sentences` state the meaning, in order. Each has the role of the place where it stands, such as `note`.

    `remarks` are on the use of the value, and `upkeep` on the definition itself. `type` is the data type, if stated.
    """

    sentences: dict[str, SentenceRole] = field(default_factory=dict)
    formulas: list[Formula] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    upkeep: list[str] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)
    type: str = ""

    @property
    def prose(self) -> list[str]:
        return [*self.sentences, *self.remarks, *self.upkeep]

    @property
    def is_blank(self) -> bool:
        return not self.formulas and all(map(PLACEHOLDER.fullmatch, self.sentences))


@lru_cache(maxsize=256)
def outline(definition: str) -> Outline:
    found = Outline()
    for role, lines in _blocks(unmarked(definition)):
        if role == "example":
            found.examples += lines
        elif role == "formula":
            _add_formulas(found, lines)
        else:
            for paragraph in _paragraphs(lines):
                _add_prose(found, paragraph, role)
    return found


def _blocks(text: str) -> Iterator[tuple[SentenceRole, list[str]]]:
    """Runs of lines with one role. A heading holds to the next one, a label to the next paragraph of prose."""
    section: SentenceRole = "statement"
    role, fenced, after_gap = section, False, False
    lines: list[str] = []
    for line in text.split("\n"):
        opened: SentenceRole | None = None
        label = _LABEL.match(line)
        if line.startswith("```") and line.count("```") == 1:
            fenced, line = not fenced, ""
            opened = "formula" if fenced and role != "example" else role
        elif fenced or not line:
            after_gap = not fenced
        elif (heading := _HEADING.fullmatch(line)) and line != text:
            opened = section = role_of(heading[1]) or "statement"
            line = f"{heading[1].rstrip(':')}:" if re.match(r"(?i)(in|ex)clu", heading[1]) else ""
            if not (line or role_of(heading[1])):
                yield "remark", [heading[1]]  # a title, which may name a unit
        elif label and (named := role_of(label[1])) and not (role == "example" and line.startswith("- ")):
            opened, line = named, line[label.end() :]
        elif (after_gap or label) and lines and not line.startswith("- ") and not _LOOKS_LIKE_CODE.search(line):
            opened = section if after_gap or role != "example" else None
        if opened:
            yield role, lines
            role, lines = opened, []
        if line:
            lines.append(line)
            after_gap = False
    yield role, lines


def _paragraphs(lines: list[str]) -> list[str]:
    """Wrapped lines are joined, and a list joins the sentence that leads into it."""
    paragraphs: list[str] = []
    listing = False
    for line in lines:
        last = paragraphs[-1] if paragraphs else "."
        if line.startswith("- ") and (listing or not last.endswith(".")):
            paragraphs[-1] += (", " if listing else " " if last.endswith(":") else ": ") + line[2:].rstrip(".,;")
            listing = True
        elif line.startswith("- ") or listing or not paragraphs or _LABEL.match(line):
            paragraphs.append(line.removeprefix("- "))
            listing = False
        else:
            paragraphs[-1] += f" {line}"
    return paragraphs


def _add_formulas(found: Outline, lines: list[str]) -> None:
    if not any(line.startswith("- ") for line in lines) and (whole := read_formula("\n".join(lines))):
        found.formulas.append(whole)
        return
    for line in lines:
        label = _LABEL.match(line)
        if formula := read_formula(line[label.end() :] if label else line.removeprefix("- ")):
            found.formulas.append(formula._replace(label=label[1].lower() if label else ""))
        else:
            _add_prose(found, line.removeprefix("- "), "note")


def _add_prose(found: Outline, paragraph: str, role: SentenceRole) -> None:
    sentences = [sentence.strip(" .") for sentence in _SENTENCE_END.split(paragraph)]
    for sentence in sentences:
        if tag := _TAG.match(sentence):
            found.remarks.append(tag[0])
            found.type = found.type or (tag["type"] or "").lower()
            sentence = sentence[tag.end() :]
        label = _LABEL.match(sentence)
        if label and (named := role_of(label[1])) and (role != "example" or named == "note"):
            role, sentence = named, sentence[label.end() :]
        if role == "example" or (OPENS_EXAMPLE.match(sentence) and found.sentences):
            role = "example"
            found.examples.append(sentence)
        elif kind := role if role in ("upkeep", "remark") else remark_kind(sentence, is_first=not found.sentences):
            (found.upkeep if kind == "upkeep" else found.remarks).append(INLINE_EXAMPLE.sub("", sentence))
            found.examples += [example[0] for example in INLINE_EXAMPLE.finditer(sentence)]
        elif sentence := _without_asides(found, sentence, role):
            found.sentences.setdefault(sentence, role)


def _without_asides(found: Outline, sentence: str, role: SentenceRole) -> str:
    """Moves the examples and formulas inside a sentence to where they belong."""

    def take_example(match: re.Match[str]) -> str:
        found.examples.append(match[0])
        return ""

    def take_formula(match: re.Match[str]) -> str:
        code = match[1] or match[2]
        formula = read_formula(code) if re.search(r"[ (/]", code) else None
        found.formulas += [formula] if formula else []
        return "" if formula else code

    if (role == "formula" or _LOOKS_LIKE_CODE.search(sentence)) and (formula := read_formula(sentence)):
        found.formulas.append(formula)
        return ""
    return _CODE.sub(take_formula, INLINE_EXAMPLE.sub(take_example, sentence)).strip(" ,.")
