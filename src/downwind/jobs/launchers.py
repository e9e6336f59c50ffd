"""What a CI schedule, a Makefile, a container, a shell script or a `.env` gives to the jobs that it starts.

Most of such a file has nothing to do with data, so only a job's arguments and the variables that it reads are compared.
"""

import re
from collections.abc import Iterator

from downwind.jobs.finding import Jobs
from downwind.repository.files import Files
from downwind.support.graphs import reachable

_STRING_OR_COMMENT = re.compile(r"""(?m)('[^'\n]*'|"[^"\n]*")|(?:^|\s)#.*""")
_RUNNER = r"""(?i:python[\d.]*|Rscript|\b(?:ba)?sh|spark-submit|(?:uv|poetry|pipenv) run)[)}"',]* [^\n;&|]{0,200}?"""
_COMMAND = re.compile(rf"(?:{_RUNNER}|(?=\./))(?:([\w./-]+\.(?:py|R|sh))\b|(?<!\S)-m +([\w.]+))([^\n;&|>]*)")
_MESSAGE = re.compile(r"echo\b[^>|;&`(]*")
# What a block or a function echoes is data if it is piped, redirected or substituted.
_CAPTURED = re.compile(r"(?m)^[ \t]*(?:[)}]|done|fi|esac) *[|>]|\b(\w+) *(?:\(\) *)?\{(?s:.*?)\$\(\1\b")
_DBT_VARIABLES = re.compile(r"""\bdbt +(?:run|build|snapshot)\b[^\n]*?--vars[ =]+('[^']*'|"[^"]*"|\S+)""")
_VARIABLE = re.compile(r"""\b([A-Z][A-Z0-9_]*)(?:["']?\s+value)?["']? *[:?]?[:=] *["']?([^\n,}"']*)""")
# These say how a job signs in or talks, and not what it computes.
_IDLE = re.compile(r"KEY|TOKEN|SECRET|PASS|CREDENTIAL|USER|LOG|DEBUG|VERBOS|WEBHOOK|TIMEOUT|RETR|^PATH$")
_IDLE_OPTION = re.compile(r"-v+|-q|--(?:verbose|quiet|debug|log[\w-]*(?:=\S+)?)")


def what_differs(path: str, base: Files, head: Files) -> Iterator[str]:
    """Phrases, such as `other arguments to load.py`. A job that only one revision starts is given nothing else."""
    before, after = (_code(side.legible(path)) for side in (base, head))
    if "dbt" in before and "dbt" in after and set(_DBT_VARIABLES.findall(before)) - set(_DBT_VARIABLES.findall(after)):
        yield "other variables to dbt"
    old, new = _commands(before), _commands(after)
    variables = {name for name, _ in set(_VARIABLE.findall(before)) ^ set(_VARIABLE.findall(after))}
    jobs = Jobs(head)
    is_loaded = path.endswith(".env") or (path.endswith((".sh", ".envrc")) and "export " in before + after and not new)
    if is_loaded and variables:  # by any job, or by the shell that starts it
        old = new = {each: set() for each in head.matching((".py",), "|".join(sorted(variables)))}
    for started in sorted(old.keys() & new.keys()):
        if old[started] == new[started] and not variables:
            continue
        for job in filter(jobs.is_job, jobs.links.run_as(started, path)):
            if old[started] - new[started]:
                yield f"other arguments to {job}"
            used = {
                word for arguments in new[started] for argument in arguments for word in re.findall(r"\w+", argument)
            }
            for file in reachable([job], jobs.links.imported):
                used.update(re.findall(r"""["'$]\{?([A-Z]\w*)""", head.legible(file)))
            yield from (f"another {name} to {job}" for name in sorted(variables & used) if not _IDLE.search(name))


def only_adds_steps(path: str, base: Files, head: Jobs) -> bool:
    """Whether a shell script only gains messages, and lines that start further scripts other than existing jobs."""
    old, new = (_code(side.legible(path)) for side in (base, head.files))
    started, is_captured = _commands(old), _CAPTURED.search(old + new)

    def is_new_step(line: str) -> bool:
        names = _commands(line).keys()
        scripts = (script for name in names for script in head.links.run_as(name, path))
        is_new = _COMMAND.fullmatch(line) and names.isdisjoint(started)
        return bool(is_new) and not any(base.has(script) and head.is_job(script) for script in scripts)

    def other_lines(text: str) -> list[str]:
        lines = (" ".join(line.split()) for line in text.splitlines() if line.strip())
        return [line for line in lines if (is_captured or not _MESSAGE.fullmatch(line)) and not is_new_step(line)]

    return other_lines(old) == other_lines(new)


def _code(text: str) -> str:
    """Without comments, and with continued lines joined."""
    return _STRING_OR_COMMENT.sub(r"\1", text).replace("\\\n", " ")


def _commands(text: str) -> dict[str, set[tuple[str, ...]]]:
    """By the script or module, each list of arguments that it is started with."""
    found: dict[str, set[tuple[str, ...]]] = {}
    for script, module, rest in _COMMAND.findall(text):
        words = re.findall(r"""[^\s"',\[\]]+""", rest)
        found.setdefault(script or module, set()).add(tuple(word for word in words if not _IDLE_OPTION.fullmatch(word)))
    return found
