import shlex
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from threading import Thread

import click

from downwind.cli.console import emit
from downwind.cli.frame import COULD_NOT_RUN
from downwind.errors import InputError

_STORIES = {
    "review": ("A pull request turns kilometres into miles, and tidies another model.", "review --base main --measure"),
    "freshness": ("Every job was green last night.", "freshness"),
    "drift": ("Two glossary terms were edited this week.", "drift"),
}


@click.command("demo")
@click.argument("check", required=False, type=click.Choice(list(_STORIES), case_sensitive=False))
@click.option("--keep", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help="Leave the files here.")
@click.pass_context
def command(ctx: click.Context, check: str | None, keep: Path | None) -> None:
    """Run the checks on a made-up taxi company. It needs no network, server or key.

    \b
    Examples:
      downwind demo
      downwind demo review --keep taxi
    """
    from downwind.demo import generate

    with _folder(keep) as folder, chdir(folder):
        # The SQL libraries load while git and SQLite wait for the disk.
        loading = Thread(target=import_module, args=["sqlglot"])
        loading.start()
        generate(Path(), datetime.now(UTC), warehouse=keep is not None or check != "drift")
        _run(ctx, "catalog load datapack")
        loading.join()
        for story, line in [_STORIES[check]] if check else _STORIES.values():
            emit([f"\n# {story}\n"])
            _run(ctx, line)
    if keep:
        emit([f"\nIt is all in {keep}. There, try: downwind impact staging_trips --column tip\n"])


@contextmanager
def _folder(keep: Path | None) -> Iterator[Path]:
    if keep is None:
        from tempfile import TemporaryDirectory

        with TemporaryDirectory(prefix="downwind-demo-", ignore_cleanup_errors=True) as temporary:
            yield Path(temporary)
        return
    try:
        keep.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot create {keep}: {error.strerror}.", "Give --keep another folder.") from error
    if any(keep.iterdir()):
        raise InputError(f"{keep} is not empty.", "Give --keep a new folder.")
    yield keep


def _run(ctx: click.Context, line: str) -> None:
    """Findings are what the demo is for, so only a command that could not run fails it."""
    emit([f"$ downwind {line}\n"])
    try:
        ctx.find_root().command.main(shlex.split(line), "downwind")
    except SystemExit as ended:
        if ended.code not in (0, 1, 3):
            ctx.exit(ended.code if isinstance(ended.code, int) else COULD_NOT_RUN)
