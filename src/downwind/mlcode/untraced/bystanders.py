"""The scripts that share a folder with a model and give it no data, such as a report that runs after it."""

import posixpath
import re
from collections.abc import Collection, Mapping
from functools import cache

from downwind.mlcode.candidates import PYTHON, SQL, R
from downwind.repository.files import is_within, stem
from downwind.support.graphs import reachable
from downwind.support.regexes import regex

DATA_FILE = regex(r"(?<![\w-])[\w-]+\.(?:parquet|pq|csv|feather|pkl|pickle|rds|arrow)\b")
_IMPORT = regex(
    r"^[ \t]*(?:from +([\w.]+) +import +(\([^()]*|[\w, ]*)|import +([\w., ]+)|(?:# MAGIC )?%run +(\S+)|source\((.+))",
    re.MULTILINE,
)
_WRITE = regex(
    r"(?:\b|_)(?:write|save|dump|upload|export|extract_table|sink|fwrite|qsave|dbWrite|dbExecute|copy_to|load_table"
    r"|to_(?:csv|parquet|pickle|feather|json|hdf|sql|gbq))[\w.]*\((?:[^()]|\([^()]*\))*"
    r"|\binsert\s+(?:into|overwrite)\b|\bcreate\s[\w ]{0,30}?\b(?:table|view)\b|\bunload\s*\(",
    re.IGNORECASE,
)
_PREDICTS = regex(r"predict\w*\(|forecast\(")
# These pass on what a function returns, with no import and no file.
_FRAMEWORK = regex(
    r"^\s*(?:from|import) (?:airflow|dagster|hamilton|kedro|kfp|luigi|metaflow|prefect|sagemaker|zenml)", re.MULTILINE
)
# A module that is run, and not only imported, has a guard, a command or a call at its top level.
_RUNS = regex(r"__main__|^@\w+\.command|^(?:[a-z]\w* *= *)?[a-z][\w.]*(?<!getLogger)\(|^(?:with|for) ", re.MULTILINE)
_NUMBER = regex(r"\d+")


def bystanders(known: Collection[str], start: str, code: Mapping[str, str]) -> set[str]:
    """Of the files in `code`, with the SQL that only they open. `known` are the model's own, and `start` fits it."""
    scripts = {path: text for path, text in code.items() if path.endswith((*PYTHON, *R))}
    imported = {path: imports(text) for path, text in scripts.items()}

    @cache
    def imports_of(path: str) -> list[str]:
        return [other for other in scripts if _is_imported(other, path, imported.get(path, set()), scripts)]

    def may_feed(path: str) -> bool:
        text = scripts[path]
        is_near = is_within(start, posixpath.dirname(path)) or is_within(path, posixpath.dirname(start))
        if _PREDICTS.search(text) or (is_near and _FRAMEWORK.search(text)):
            return True
        if start in reachable([path], imports_of):
            return True
        if not is_near and path.endswith(".py") and not (_RUNS.search(text) or _FRAMEWORK.search(text)):
            return False
        others = [other for each, other in code.items() if each != path]
        written = [DATA_FILE.findall(call) for call in _WRITE.findall(text)]
        is_handed_on = any(not names or any(name in other for name in names for other in others) for names in written)
        return is_handed_on and not _runs_after(path, start)

    apart = scripts.keys() - set(reachable([*known, *filter(may_feed, scripts)], imports_of))
    naming = {path: {each for each, text in code.items() if posixpath.basename(path) in text} for path in code}
    return apart | {path for path in code if path.endswith(SQL) and naming[path] and naming[path] <= apart}


def imports(text: str) -> set[str]:
    return {word for statement in _IMPORT.findall(text) for word in re.findall(r"[\w-]+", " ".join(statement))}


def _is_imported(module: str, importer: str, words: Collection[str], scripts: Mapping[str, str]) -> bool:
    """A name that several modules have needs its package too, unless the module is in or above the importer's."""
    folder = posixpath.dirname(module)
    package = posixpath.basename(folder)
    if stem(module) == "__init__":
        return package in words and f"{package} import" in scripts[importer]
    if stem(module) not in words:
        return False
    return package in words or is_within(importer, folder) or sum(stem(each) == stem(module) for each in scripts) == 1


def _runs_after(path: str, start: str) -> bool:
    own, other = (_NUMBER.match(posixpath.basename(each)) for each in (path, start))
    return bool(own and other and posixpath.dirname(path) == posixpath.dirname(start) and int(own[0]) > int(other[0]))
