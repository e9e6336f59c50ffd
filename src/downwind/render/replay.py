"""A replay as text."""

from collections import Counter
from collections.abc import Iterator
from textwrap import fill

from downwind.render.content.safety import one_line
from downwind.report.replay import Remedy, Replay, ReplayedCommit
from downwind.support.secrets import redact
from downwind.support.words import count, listing

_STOPPED_BY = {"failed": "a finding", "incomplete": "a gap", "error": "an error"}
_MOST_REMEDIES = 5  # about one screen
_SHORT_ID = 8
_INDENT = " " * (_SHORT_ID + 2)


def replay_text(replay: Replay, width: int) -> str:
    lines = [line for commit in replay.commits for line in _commit(commit, width)]
    lines += ["", *_totals(replay)]
    lines += [line for remedy in replay.remedies[:_MOST_REMEDIES] for line in _remedy(remedy, width)]
    if rest := replay.remedies[_MOST_REMEDIES:]:
        subjects = listing(dict.fromkeys(subject for remedy in rest for subject in remedy.subjects))
        lines += ["", _filled(f"Other gaps were in {subjects}. `--format json` has the step for each.", width)]
    lines += [*(f"\n{note}" for note in replay.notes), "", "See one in full: downwind review --base ID^ --head ID"]
    return redact("\n".join(lines)) + "\n"


def _commit(commit: ReplayedCommit, width: int) -> Iterator[str]:
    start = f"{commit.id[:_SHORT_ID]}  {commit.date}  {commit.outcome:<10}  "
    yield start + one_line(commit.subject, max(width - len(start), _SHORT_ID))
    is_failed, details = commit.outcome == "failed", []
    if is_failed and commit.findings:
        details.append(f"{commit.findings[0].severity}: {commit.findings[0].title}")
    if commit.models:
        details.append(f"reaches {listing(commit.models)}")
    if not is_failed and commit.gaps:
        details.append(f"{commit.gaps[0].subject}: {commit.gaps[0].reason}")
    yield from (_INDENT + one_line(detail, width - len(_INDENT)) for detail in details)


def _totals(replay: Replay) -> Iterator[str]:
    outcomes, total = Counter[str](commit.outcome for commit in replay.commits), count(len(replay.commits), "commit")
    causes = [f"{outcomes[outcome]} by {cause}" for outcome, cause in _STOPPED_BY.items() if outcomes[outcome]]
    stopped = len(replay.commits) - outcomes["passed"]
    yield f"Of {total}, {stopped or 'none'} would have been stopped" + (f": {listing(causes)}." if causes else ".")
    if reached := Counter(model for commit in replay.commits for model in commit.models).most_common():
        yield one_line(f"ML models reached: {listing((f'{name} ({times})' for name, times in reached), 10)}.")


def _remedy(remedy: Remedy, width: int) -> Iterator[str]:
    freed = f", and {len(remedy.frees)} would pass without it" if remedy.frees else ""
    yield ""
    yield _filled(f"{count(len(remedy.commits), 'commit')} had this gap{freed}: {listing(remedy.subjects)}", width)
    yield from (_filled(text, width, "  ") for text in (remedy.example.reason, remedy.hint) if text)


def _filled(text: str, width: int, indent: str = "") -> str:
    """A path or a setting stays whole, so that it can be copied."""
    return fill(
        one_line(text),
        width,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
