"""The dialect that the tools around some SQL are set up for."""

from collections import Counter

from downwind.repository.files import Files
from downwind.sql.parse.platforms import adapter_dialect
from downwind.support.regexes import regex

# These name it outright: SQLFluff, and SQLMesh in either of its forms.
_SETTINGS = (".sqlfluff", "pyproject.toml", "setup.cfg", "tox.ini", "config.yaml", "config.yml", "config.py")
_STATED = regex(r"""\bdialect *[=:] *["']?(\w+)""")
_REQUIREMENTS = ("requirements.txt", "pyproject.toml", "Pipfile", "Dockerfile")
_ADAPTER = regex(r"\bdbt[-_]([a-z]+)")
_OF_ONE_WAREHOUSE = {"databricks.yml": "databricks", "dataform.json": "bigquery", "workflow_settings.yaml": "bigquery"}
_AIRFLOW = regex(r"airflow\.providers\.(?:amazon\.aws\.[a-z]*\.|google\.cloud\.[a-z]*\.|microsoft\.|apache\.|)([a-z]+)")


def dialect_of_tools(folder: Files, repository: Files) -> str | None:
    return _stated(folder) or _stated(repository) or _orchestrated(repository)


def _stated(files: Files) -> str | None:
    """By a file of settings in this folder."""
    files.preload((*_SETTINGS, *_REQUIREMENTS))
    for paths, pattern in ((_SETTINGS, _STATED), (_REQUIREMENTS, _ADAPTER)):
        names = {adapter_dialect(name) for path in paths for name in pattern.findall(files.legible(path))} - {None}
        if len(names) == 1:
            return names.pop()
    return next((dialect for path, dialect in _OF_ONE_WAREHOUSE.items() if files.has(path)), None)


def _orchestrated(files: Files) -> str | None:
    """That of the warehouse which most Airflow DAGs that run SQL files import an operator for."""
    counts: Counter[str | None] = Counter()
    for text in map(files.legible, files.matching((".py",), r"airflow\.providers\.")):
        if ".sql" in text:
            counts.update({adapter_dialect(name) for name in _AIRFLOW.findall(text)} - {None})
    return counts.most_common(1)[0][0] if counts else None
