"""The parts of the docs that the code writes. `make docs` runs this, and a test fails when they are out of date."""

import re
from contextlib import chdir
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from downwind.cli import main
from downwind.render.json import to_json
from downwind.render.schema import report_schema
from tests.support.cli import run
from tests.support.needs import ROOT

PLAIN = {"COLUMNS": "100", "NO_COLOR": "1"}
BLOCK = re.compile(r"(?s)(<!-- make docs: ([^\n]+) -->\n).*?(?=<!-- end -->)")
SHOWING_OUTPUT = ("README.md", "docs/getting-started.md", "docs/review.md", "docs/impact.md", "docs/ci.md")


def commands(command=main, parent=None, name="downwind"):
    context = click.Context(command, parent, name, terminal_width=110, help_option_names=["-h", "--help"])
    yield context
    if isinstance(command, click.Group):
        for inner in command.list_commands(context):
            yield from commands(command.get_command(context, inner), context, inner)


def command_reference():
    sections = (f"## {context.command_path}\n\n```text\n{context.get_help()}\n```\n" for context in commands())
    return "# Commands\n\nThis is what `--help` prints. `make docs` writes this page.\n\n" + "\n".join(sections)


@cache
def demo_output():
    """What each block that the pages ask for prints in the demo's company."""
    wanted = {found[2] for text in map(read, SHOWING_OUTPUT) for found in BLOCK.finditer(text)}
    with TemporaryDirectory() as folder, chdir(folder):
        assert run("demo", "review", "--keep", ".").exit_code == 0
        return {name: block(name).replace(str(Path.cwd()), "taxi") for name in sorted(wanted)}


def block(name):
    """A name is `comment` or a command, which may end in `| until LABEL` to stop before the line with that label."""
    if name == "comment":
        comment = run("review", "--base", "main", "--measure", "--format", "markdown", env=PLAIN).stdout
        return "".join(f"> {line}".rstrip() + "\n" for line in comment.partition("\n<details>")[0].splitlines())
    command, _, label = name.partition(" | until ")
    printed = run(*command.split()[1:], env=PLAIN).stdout
    if label:
        printed = printed[: printed.index(f"\n  {label} ")] + "\n  ...\n"
    return f"```text\n$ {command}\n{printed}```\n"


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")


def with_output(path):
    return BLOCK.sub(lambda found: found[1] + demo_output()[found[2]], read(path))


PAGES = {
    **{path: partial(with_output, path) for path in SHOWING_OUTPUT},
    "docs/commands.md": command_reference,
    "docs/report.schema.json": lambda: to_json(report_schema()),
}

if __name__ == "__main__":
    for path, make in PAGES.items():
        (ROOT / path).write_text(make(), encoding="utf-8")
