import re
from pathlib import Path

import click

from downwind.cli import options
from downwind.cli.console import emit, say
from downwind.support.words import count, listing


@click.command("init")
@click.argument("project", default=".", type=click.Path(path_type=Path))
@click.option(
    "--ci",
    type=click.Choice(["github", "gitlab", "none"], case_sensitive=False),
    help="Which CI to write a job for.  [default: that of the repository]",
)
@click.option("--action", metavar="OWNER/REPO@REF", help="Where CI finds downwind.  [default: where it came from]")
@options.verbose
def command(project: Path, ci: str | None, action: str | None) -> None:
    """Look at a repository, and write downwind.toml and a CI job for it.

    A file that exists already is left as it is.

    \b
    Examples:
      downwind init
      downwind init warehouse/dbt --ci gitlab
    """
    from downwind.cli.scaffold import files
    from downwind.cli.scaffold.gitlab import GITLAB_FILE
    from downwind.cli.scaffold.survey import own_action, survey
    from downwind.config import CONFIG_NAME

    if action and not re.fullmatch(r"[\w.-]+/[\w./-]+@[\w./-]+", action):
        raise click.BadParameter("write it as OWNER/REPO@REF.", param_hint="--action")
    found = survey(project)
    ci = ci or ("gitlab" if found.on_gitlab else "github")
    action = action or own_action()
    contents = {CONFIG_NAME: files.settings(found)}
    if ci == "github":
        contents[files.GITHUB_FILE] = files.github_workflow(found, action)
    elif ci == "gitlab":
        contents[GITLAB_FILE] = files.gitlab_job(found, action)

    used = {"MLflow": found.uses_mlflow, "Feast": found.feast, "DataHub": found.uses_datahub}
    where = "at the root" if str(found.project) == "." else f"in {found.project}"
    say(f"Found {found.kind} {where}.")
    if tools := [name for name, is_used in used.items() if is_used]:
        say(f"Found signs of {listing(tools)}.")
    if found.models:
        models = listing((f"{model.name} ({model.site})" for model in found.models), 10)
        say(f"Found {count(len(found.models), 'ML model')} in the code: {models}.")
    for name, content in contents.items():
        path = found.root / name
        if path.exists() or path.is_symlink():
            say(f"Kept {name}, which exists already.")
        else:
            emit([content], path)
            say(f"Wrote {name}.")
    say("", "Next:", *(f"  {step}" for step in files.next_steps(found, ci, action)))
