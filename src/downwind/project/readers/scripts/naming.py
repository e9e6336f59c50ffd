"""The table that a file fills when it holds only a query, and so names none."""

from collections import Counter
from collections.abc import Collection
from posixpath import dirname

from downwind.repository.files import stem

# These say what a file is, and leave it to `dataset/table/` to say which table it builds.
_OF_ANY_TABLE = ("query", "view", "materialized_view", "select", "main", "model", "script")
_CHECKS = ("checks", "tests")


def query_names(revisions: Collection[Collection[str]]) -> dict[str, str]:
    """A name for each path of each revision. Files that would share a name each take a longer one.

    The revisions are named together, so that a file keeps its name when another comes or goes.
    The checks beside a table's query build nothing, and get no name.
    """
    of_tables = {dirname(path) for paths in revisions for path in paths if stem(path).lower() in _OF_ANY_TABLE}
    revisions = [[p for p in paths if not (stem(p) in _CHECKS and dirname(p) in of_tables)] for paths in revisions]
    choices = {path: _choices(path) for paths in revisions for path in paths}
    while True:
        names = {path: own[0] for path, own in choices.items()}
        shared = {name for paths in revisions for name, uses in Counter(map(names.get, paths)).items() if uses > 1}
        if not (alike := [path for path, name in names.items() if name in shared and choices[path][1:]]):
            return names
        for path in alike:
            del choices[path][0]


def _choices(path: str) -> list[str]:
    """From the shortest name to the path itself."""
    *folders, _ = path.lower().split("/")
    own = stem(path).lower()
    parts, least = (folders, min(2, len(folders))) if own in _OF_ANY_TABLE and folders else ([*folders, own], 1)
    return [*(".".join(parts[-length:]) for length in range(least, len(parts) + 1)), path.replace(".", "_")]
