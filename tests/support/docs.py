"""The parts of the docs that the code writes. `make docs` runs this, and a test fails when they are out of date."""

import re
from contextlib import chdir
from tempfile import TemporaryDirectory

import click

from downwind.cli import main
from downwind.render.json import to_json
from downwind.render.schema import report_schema
from tests.support.cli import run
from tests.support.needs import ROOT

PLAIN = {"COLUMNS": "100", "NO_COLOR": "1"}


def commands(command=main, parent=None, name="downwind"):
    context = click.Context(command, parent, name, terminal_width=110, help_option_names=["-h", "--help"])
    yield context
    if isinstance(command, click.Group):
        for inner in command.list_commands(context):
            yield from commands(command.get_command(context, inner), context, inner)


def command_reference():
    sections = (f"## {context.command_path}\n\n```text\n{context.get_help()}\n```\n" for context in commands())
    return "# Commands\n\nThis is what `--help` prints. `make docs` writes this page.\n\n" + "\n".join(sections)


def readme():
    with TemporaryDirectory() as folder, chdir(folder):
        assert run("demo", "review", "--keep", ".").exit_code == 0
        terminal, comment = (
            run("review", "--base", "main", "--measure", "--format", form, env=PLAIN).stdout
            for form in ("text", "markdown")
        )
    blocks = {
        "terminal": f"```text\n$ downwind review --base main --measure\n{terminal}```\n",
        "comment": "".join(f"> {line}".rstrip() + "\n" for line in comment.partition("\n<details>")[0].splitlines()),
    }
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    return re.sub(
        r"(?s)(<!-- make docs: (\w+) -->\n).*?(?=<!-- end -->)", lambda found: found[1] + blocks[found[2]], text
    )


PAGES = {
    "README.md": readme,
    "docs/commands.md": command_reference,
    "docs/report.schema.json": lambda: to_json(report_schema()),
}

if __name__ == "__main__":
    for path, make in PAGES.items():
        (ROOT / path).write_text(make(), encoding="utf-8")
