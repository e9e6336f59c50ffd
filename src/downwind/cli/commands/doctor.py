from pathlib import Path

import click

from downwind.cli import options
from downwind.cli.console import emit
from downwind.cli.delivery import GAPS, PASSED
from downwind.cli.frame import COULD_NOT_RUN


@click.command("doctor")
@options.text_or_json
@options.common
def command(format: str, catalog: str | None, config_file: Path | None) -> None:
    """Check the connections, and show how each ML model is linked to its data.

    Exits 2 if a connection fails, and 3 if a deployed model is linked to nothing or a declaration matches nothing.

    \b
    Examples:
      downwind doctor
      downwind doctor --catalog http://localhost:8080 --format json
    """
    import msgspec

    from downwind.checks.review.measured.base_copy import base_files
    from downwind.cli.settings import trusted_settings
    from downwind.doctor import as_text, examine
    from downwind.publish.pull_request import current_base

    config = trusted_settings(config_file)
    with base_files(config, current_base() or "") as files:
        diagnosis = examine(catalog, config, files)
    if format == "json":
        emit([msgspec.json.format(msgspec.json.encode(diagnosis)).decode(), "\n"], for_people=False)
    else:
        emit([as_text(diagnosis)])
    if not all(connection.ok for connection in diagnosis.connections):
        raise SystemExit(COULD_NOT_RUN)
    raise SystemExit(GAPS if diagnosis.unlinked or diagnosis.gaps else PASSED)
