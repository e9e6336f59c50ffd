"""Edits to scripts that only save files, and whose writes were not followed. No table is built from those files."""

import posixpath
from collections.abc import Collection, Iterator, Sequence

from downwind.lineage import Graph, Position
from downwind.mlcode import CodeModel
from downwind.pipeline import Cause
from downwind.project.parts import Unfollowed
from downwind.report import Location
from downwind.repository.files import Files, is_within
from downwind.support.regexes import regex
from downwind.support.words import listing

_PREDICTS = regex(r"predict\w*\(|load_model\(")


def saved_files(
    edited: Sequence[Unfollowed], reported: Collection[str], files: Files, scope: str, graph: Graph
) -> Iterator[Cause]:
    """One cause for each model that may read them, and one for the rest. `reported` models have one already."""
    told = set[str]()
    for model in graph.models:
        feeding = [each for each in edited if any(_may_feed(each, code, files) for code in model.code)]
        told.update(path for each in feeding for path in each.paths)
        if own := [code for code in model.code if code.name in reported]:
            told.update(path for code in own for path in code.files)
        elif feeding:
            paths = sorted({path for each in feeding for path in each.paths})
            is_named = any(_is_read_by(each, code) for each in feeding for code in model.code)
            yield Cause(
                rule="ml-code-changed",
                scope=scope,
                identity=[model.code[0].name],
                subject=model.code[0].name,
                title=f"The data of {model.code[0].name} may change",
                location=Location(paths[0]),
                explanation=f"It may read a file that {listing(sorted(each.job for each in feeding))} saves.",
                advice=[f"Compare the predictions of {model.code[0].name} before and after, when it next runs."],
                starts=[Position(model.asset)],
                including=[model.asset],
                edited=[] if is_named else [model.asset],  # a guess from folders stays medium
            )
    if paths := sorted({path for each in edited for path in each.paths} - told):
        jobs = sorted({each.job for each in edited if not told.issuperset(each.paths)})
        yield Cause(
            rule="files-changed",
            scope=scope,
            identity=paths,
            subject=listing(paths),
            title=f"An edit to {listing(paths)} may change the files that are saved",
            location=Location(paths[0]),
            details=[f"They are saved by {listing(jobs)}, and were not compared."],
            explanation="No table or model here is known to read them.",
            advice=["Tell whoever reads those files from outside the repository."],
        )


def _is_read_by(edited: Unfollowed, model: CodeModel) -> bool:
    return edited.job not in model.files and not set(edited.readers or ()).isdisjoint(model.files)


def _may_feed(edited: Unfollowed, model: CodeModel, files: Files) -> bool:
    """A model's own scripts are compared as its code. Where both hide the file's name, only their folders tell."""
    if edited.job in model.files:
        return False
    if _is_read_by(edited, model):
        return True
    is_untraced = model.fits and not any(read.role == "training" for read in (*model.reads, *model.paths))
    is_beside = any(is_within(edited.job, posixpath.dirname(path)) for path in (model.site.path, *model.scripts))
    return edited.hides_a_name and is_untraced and is_beside and not _PREDICTS.search(files.legible(edited.job))
