"""Metadata files, datapacks and folders of files, as proposals."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from downwind.catalog import Proposal
from downwind.errors import InputError
from downwind.importers.metadata.forms import proposals_in
from downwind.importers.metadata.glossary import read_glossary
from downwind.importers.metadata.stream import records
from downwind.support.files import unreadable
from downwind.support.nested import texts
from downwind.support.progress import progress

_INDEX = "index.json"
_YAML = (".yml", ".yaml")


def read_metadata(sources: Sequence[Path]) -> Iterator[Proposal]:
    files = [file for source in sources for file in _files_of(source)]
    with progress("Loading", sum(map(_size, files))) as advance:
        for file in files:
            yield from read_glossary(file) if file.suffix.lower() in _YAML else _proposals(file, advance)


def _proposals(file: Path, advance: Callable[[int], None]) -> Iterator[Proposal]:
    for line, record in records(file, advance):
        try:
            yield from proposals_in(record)
        except ValueError as error:
            raise InputError(f"{file}, line {line}: {error}.", "Correct or remove that record.") from error


def _files_of(source: Path) -> list[Path]:
    if not source.is_dir():
        return _files_of_pack(source) if source.name.lower() == _INDEX else [source]
    files = sorted(file for file in source.iterdir() if file.suffix.lower() in (".json", ".jsonl"))
    if not files:
        raise InputError(f"{source} holds no JSON file.", "Give a metadata file or a datapack folder.")
    index = next((file for file in files if file.name.lower() == _INDEX), None)
    return _files_of_pack(index) if index else files


def _files_of_pack(index: Path) -> list[Path]:
    names = [name for _, record in records(index, lambda _: None) for name in texts(record, "files.path")]
    if not names:
        raise InputError(f"{index} lists no files.", 'A datapack index looks like {"files": ["a.json"]}.')
    for name in names:
        if not (index.parent / name).resolve().is_relative_to(index.parent.resolve()):
            raise InputError(f"{index} lists {name}, which is outside the pack.", "Move that file into the pack.")
    return [index.parent / name for name in names]


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except OSError as error:
        raise unreadable(file, error) from error
