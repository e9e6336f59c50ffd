"""The parts of the docs that the code writes. `make docs` runs this, and a test fails when they are out of date."""

import re
from collections import Counter
from contextlib import chdir
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from downwind.cli import main
from downwind.render.json import to_json
from downwind.render.schema import report_schema
from downwind.support.words import listing
from tests.support.cli import run
from tests.support.needs import ROOT

PLAIN = {"COLUMNS": "100", "NO_COLOR": "1"}
BLOCK = re.compile(r"(?s)(<!-- make docs: ([^\n]+) -->\n).*?(?=<!-- end -->)")
SHOWING_OUTPUT = ("README.md", "docs/review.md", "docs/ci.md", "docs/reference.md")


def commands(command=main, parent=None, name="downwind"):
    context = click.Context(command, parent, name, terminal_width=110, help_option_names=["-h", "--help"])
    yield context
    if isinstance(command, click.Group):
        for inner in command.list_commands(context):
            yield from commands(command.get_command(context, inner), context, inner)


def command_reference():
    """An option that many commands have alike is given once."""
    leaves = [context for context in commands() if not isinstance(context.command, click.Group)]
    options = {
        context: [each.get_help_record(context) for each in context.command.params if isinstance(each, click.Option)]
        for context in leaves
    }
    uses = Counter(option for own in options.values() for option in own)
    shared = [option for option in uses if uses[option] > 2]

    def lines(some):
        return "".join(f"- `{flags}`: {' '.join(words.split())}\n" for flags, words in some)

    def section(context):
        usage = " ".join([context.command_path, *context.command.collect_usage_pieces(context)[1:]])
        also = listing(
            (f"`{flags.split(', ')[-1].split()[0]}`" for flags, _ in options[context] if (flags, _) in shared), 20
        )
        words = " ".join(context.command.help.partition("\b")[0].split())
        own = lines(option for option in options[context] if option not in shared)
        return f"### {usage}\n\n{words} It takes {also}{'. It also takes:' if own else '.'}\n\n{own}".rstrip() + "\n"

    return "\n".join([f"Several commands share these options:\n\n{lines(shared)}", *map(section, leaves)])


@cache
def demo_output():
    """What each block that the pages ask for prints in the demo's company."""
    wanted = {found[2] for text in map(read, SHOWING_OUTPUT) for found in BLOCK.finditer(text)}
    with TemporaryDirectory() as folder, chdir(folder):
        assert run("demo", "review", "--keep", ".").exit_code == 0
        return {name: block(name).replace(str(Path.cwd()), "taxi") for name in sorted(wanted)}


def block(name):
    """A name is `commands`, `comment` or a command, which `| until LABEL` stops before the line with that label."""
    if name == "commands":
        return command_reference()
    if name == "comment":
        comment = run("review", "--base", "main", "--measure", "--format", "markdown", env=PLAIN).stdout
        return "".join(f"> {line}".rstrip() + "\n" for line in comment.partition("\n#### ")[0].splitlines())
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
    "docs/report.schema.json": lambda: to_json(report_schema()),
}

if __name__ == "__main__":
    for path, make in PAGES.items():
        (ROOT / path).write_text(make(), encoding="utf-8")
