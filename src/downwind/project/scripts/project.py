"""One revision of a folder of SQL scripts."""

from typing import Any, NoReturn

from downwind.errors import ProjectError


def open_scripts(*_: Any) -> NoReturn:
    raise ProjectError("There is no dbt_project.yml here.", "Give the folder of a dbt project.")


compare_scripts = open_scripts
