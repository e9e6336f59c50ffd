import os
from pathlib import Path

import click

from downwind.cli import options


@click.command("mcp")
@click.argument("folder", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@options.common
def command(folder: Path, catalog: str | None, config_file: Path | None) -> None:
    """Answer a coding assistant over MCP, on stdin and stdout.

    Its three tools only read: the ML models, the impact of a column, and a review of the files as they are.

    \b
    Examples:
      downwind mcp
      downwind mcp path/to/repository
    """
    from downwind.support.extras import needs_extra

    os.environ["OTEL_SDK_DISABLED"] = "true"  # the SDK traces each call to whatever collector it finds
    with needs_extra("mcp", "Serving an assistant"):
        from downwind.assistants.server import serve
    from downwind.assistants.answers import Answers

    if catalog and Path(catalog).exists():
        catalog = str(Path(catalog).resolve())
    answers = Answers(catalog, config_file and config_file.resolve())
    os.chdir(folder)
    serve(answers)
