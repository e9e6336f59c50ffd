"""A model belongs to those who own the code that fits it or scores with it."""

from collections.abc import Sequence

from msgspec.structs import replace

from downwind.mlcode.records import CodeModel
from downwind.repository.codeowners import CodeOwners
from downwind.repository.files import Files


def with_owners(models: Sequence[CodeModel], files: Files) -> list[CodeModel]:
    """By the `CODEOWNERS` among these files, which may be those of another revision than the models'."""
    if not models:
        return []
    stated = CodeOwners(files)
    return [
        replace(model, owners=tuple(dict.fromkeys(owner for site in model.sites for owner in stated.of(site.path))))
        for model in models
    ]
