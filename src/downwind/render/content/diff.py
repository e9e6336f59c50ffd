"""What changed between two definitions or two pieces of SQL, word by word and within a given length."""

from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from downwind.support.regexes import regex

_TOKEN = regex(r"\s*(?:\w+(?:['\u2019.,]\w+)*|[<>=!|:]+|\S)")
_MOST_TOKENS = 1500  # matching is quadratic
_REWRITE = 0.4  # with less than this in common, marking the differences would mark everything
_CONTEXT = 6


class Piece(NamedTuple):
    """A stretch of one side. It keeps the space that comes before it."""

    text: str
    changed: bool = False


class Diff(NamedTuple):
    before: list[Piece]
    after: list[Piece]


def word_diff(before: str, after: str, limit: int) -> Diff:
    """Both sides, each cut to about `limit` characters. What is left out first is far from any change."""
    old, new = (_TOKEN.findall(" " + " ".join(text.split())) for text in (before, after))
    old_marks, new_marks = _differences([token.strip() for token in old], [token.strip() for token in new])
    return Diff(_side(old, old_marks, limit), _side(new, new_marks, limit))


class _Marks(NamedTuple):
    changed: set[int]
    edits: set[int]  # where the sides differ, even if only the other side has words there


def _differences(old: list[str], new: list[str]) -> tuple[_Marks, _Marks]:
    start = _common_start(old, new)
    end = _common_start(old[start:][::-1], new[start:][::-1])
    middles = old[start : len(old) - end], new[start : len(new) - end]
    marks = _Marks(set(), set()), _Marks(set(), set())
    for i, i_end, j, j_end in _edits(*middles):
        for side, first, last in ((marks[0], i, i_end), (marks[1], j, j_end)):
            side.changed.update(range(start + first, start + last))
            side.edits.add(start + first)
    shorter = min((len(old), marks[0]), (len(new), marks[1]), key=lambda side: side[0])
    if len(shorter[1].changed) >= shorter[0] * (1 - _REWRITE):
        return _Marks(set(), {start}), _Marks(set(), {start})
    return marks


def _edits(old: list[str], new: list[str]) -> list[tuple[int, int, int, int]]:
    """The stretches that differ. One shared word between two of them is mostly chance, so they are joined."""
    if max(len(old), len(new)) > _MOST_TOKENS:
        return [(0, len(old), 0, len(new))]
    edits: list[tuple[int, int, int, int]] = []
    for tag, i, i_end, j, j_end in SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal":
            continue
        if edits and i - edits[-1][1] == 1 and (len(old[i - 1]) <= 3 or max(i_end - i, j_end - j) > _CONTEXT):
            i, _, j, _ = edits.pop()
        edits.append((i, i_end, j, j_end))
    return edits


def _common_start(old: list[str], new: list[str]) -> int:
    return next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))


def _side(tokens: list[str], marks: _Marks, limit: int) -> list[Piece]:
    kept = _kept(tokens, marks, limit)
    pieces: list[Piece] = []
    for (shown, changed), run in groupby(range(len(tokens)), lambda i: (i in kept, i in kept and i in marks.changed)):
        text = "".join(tokens[i][:limit] for i in run) if shown else " …"
        pieces.append(Piece(text if pieces else text.lstrip(), changed))
    return pieces


def _kept(tokens: list[str], marks: _Marks, limit: int) -> set[int]:
    """The tokens that fit: the changes and the words around them, then the rest from the beginning."""
    near = {i + step for i in marks.changed | marks.edits for step in range(-_CONTEXT, _CONTEXT + 1)}
    kept: set[int] = set()
    for index in sorted(range(len(tokens)), key=lambda i: i not in near):
        if limit <= 0:
            break
        limit -= len(tokens[index])
        kept.add(index)
    return kept
