"""Frameworks that load their files for where they lie."""

from downwind.python.source.codebase import ancestors
from downwind.repository.files import Files, is_within, joined

# By the file that marks such a project, the framework and the folders that it loads.
_LOADED_BY_PLACE = {
    "workflow_settings.yaml": ("Dataform", ("workflow_settings.yaml", "definitions", "includes")),
    "dataform.json": ("Dataform", ("dataform.json", "definitions", "includes")),
    "conf/base/catalog.yml": ("Kedro", ("conf",)),
}


def framework_of(path: str, files: Files) -> str | None:
    for root in ancestors(path):
        for marker, (name, folders) in _LOADED_BY_PLACE.items():
            if any(is_within(path, joined(root, each)) for each in folders) and files.has(joined(root, marker)):
                return name
    return None
