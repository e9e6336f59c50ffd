"""Picks the few files that are worth parsing, by their paths and by a search of their text."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from downwind.mlcode.records import Unread
from downwind.mlcode.revision import LFS_POINTER, AbsentError, CodeFiles
from downwind.python.source.triggers import TRIGGERS
from downwind.repository.files import Files, UnreadableError, is_within, joined
from downwind.support.patterns import fits
from downwind.support.regexes import regex

JUPYTER = (".ipynb", ".IPYNB")
PYTHON = (".py", ".PY", *JUPYTER)
R = (".R", ".r", ".Rmd", ".rmd", ".qmd")
SQL = (".sql", ".SQL", ".sqlx", ".bqsql", ".sql.j2", ".sql.jinja", ".sql.jinja2", ".sql.tpl", ".sql.tftpl")
YAML = (".yml", ".yaml")
CONFIG = (*YAML, ".json", ".toml", ".yaml.tftpl", ".yml.tftpl", ".yaml.j2", ".yml.j2", ".yaml.tpl", ".yaml.jinja")


class CodeKind(NamedTuple):
    """The `trigger` is given to `git grep` too, so it has no flags and no classes such as `\\s`."""

    suffixes: tuple[str, ...]
    trigger: str


R_FITS = (
    r"g?lm|glm\.nb|g?lmer|gam|bam|brm|stan_glm|glmnet|cv\.glmnet|multinom|coxph|nnet|svm|ksvm|rpart|ranger|randomForest"
    r"|gbm|xgboost|xgb\.train|lightgbm|lgb\.train|catboost\.train|kmeans|prophet|fit\.prophet|auto\.arima|Arima"
    r"|fit|fit_xy|last_fit|fit_resamples|tune_grid|tune_bayes|train|h2o\.(automl|gbm|glm|randomForest|deeplearning)"
)
PYTHON_CODE = CodeKind(PYTHON, TRIGGERS)
# Notebooks of other forms that hold cells of Python: Databricks' in SQL, Quarto, R Markdown and Jupytext.
PYTHON_CELLS = CodeKind((".sql", ".qmd", ".Rmd", ".rmd", ".md"), r"^(-- MAGIC %python|```+ *[{]python| *jupytext:)")
R_CODE = CodeKind((*R, *JUPYTER), rf"(^|[^A-Za-z0-9_.]|\\[nt]|\[[0-9;]*m)({R_FITS}) *\(")
STATEMENTS = CodeKind(
    (*SQL, *PYTHON),
    # git searches line by line, so a line that ends before it says what it creates is a hit too.
    "(CREATE|REPLACE|[Cc]reate|[Rr]eplace)([ \t\r]|\\\\[nrt])*"
    r"""((MODEL|[Mm]odel|(SNOWFLAKE|[Ss]nowflake)\.(ML|ml))([^A-Za-z0-9_]|$)|--|/\*|(["'][ ,+]*)?\\?"""
    "\r?$)"
    r"|(ML|ml)\.(PREDICT|[Pp]redict|FORECAST|[Ff]orecast|DETECT_ANOM|detect_anom|RECOMMEND|recommend|EXPLAIN_|explain_)"
    r"|!(PREDICT|[Pp]redict|FORECAST|[Ff]orecast|DETECT_ANOM|detect_anom)|ai_query|AI_QUERY",
)
DBT_MODELS = CodeKind((".sql", *YAML), r"""materialized["']? *[:=] *["']?model([^a-z_]|$)""")
JOB_SETTINGS = CodeKind(
    CONFIG,
    r"""(target_col|label_col|target_variable|train_table|training_table|training_data)[a-z_]*"? *[:=] *[^ ]"""
    r"|TargetAttributeName|targetColumn|output_features|grid_config|model_grid_preset",
)
# Each has a search of its own, since one expression for them all takes several times as long.
_KINDS = (PYTHON_CODE, PYTHON_CELLS, R_CODE, STATEMENTS, DBT_MODELS, JOB_SETTINGS)
# git sees no words in UTF-16, which starts with one of these pairs of bytes, or in a file that LFS holds.
_DISGUISED = CodeKind((*PYTHON, *R, *SQL, *YAML), f"^(\udcff\udcfe|\udcfe\udcff|{LFS_POINTER})")

_NOT_OURS = regex(
    r"(?:^|/)(?:tests?|testthat|(?:unit|integration)_tests|testdata|fixtures|venv|virtualenv|renv|packrat|node_modules"
    r"|(?:site|dist)-packages|_?vendor(?:ed)?|third_?party|dbt_(?:internal_)?packages|dbt_modules|target/(?:compiled|run))/"
    r"|(?:^|/)\.(?:git|downwind|[^/]*env\d*|venv[^/]*|[^/]*cache|[^/]*conda|tox|nox|eggs|pixi|local|ipynb_checkpoints"
    r"|history|Trash|Rproj\.user|databricks|terraform|meltano|metaflow|idea|vscode|claude|cursor|agents)/"
    r"|(?:^|/)(?:test[_-][^/]*\.R|conftest\.py|target/[^/]*\.json)$"
)
_NAMED_AS_A_TEST = regex(r"(?:^|/)(?:test[_-][^/]*|[^/]*_test|tests?)\.py$")
_TEST = regex(r"^\s*(?:(?:import|from) .*\b(?:pytest|unittest|absltest)\b|class \w+\(.*TestCase)", re.MULTILINE)
_TEST_FUNCTION = regex(r"^\s*(?:async )?def test", re.MULTILINE)
# A submodule that is not checked out has only its name to go by, and CI leaves them out by default.
_NO_MODELS = regex(r"(?:^|[/_.-])(?:docs?|wiki|themes?|tests?|dbt|github)(?:[/_.-]|$)", re.IGNORECASE)


def start(files: Files) -> None:
    for kind in (*_KINDS, _DISGUISED):
        files.start_matching(*kind)


class Candidates:
    """The files of one revision that are in `folders` and are the team's own code."""

    def __init__(self, files: Files, folders: Sequence[str], exclude: Sequence[str], root: Path | None) -> None:
        self._folders = [joined(folder) for folder in folders]
        self._exclude = [joined(pattern) for pattern in exclude]
        start(files)
        self.files = CodeFiles(files, root, self._may_enter)
        self._disguised = list(filter(self.wanted, self.files.matching(*_DISGUISED)))
        self._hits = {kind: list(filter(self.wanted, self.files.matching(*kind))) for kind in _KINDS}
        self.files.preload([*self._disguised, *(path for paths in self._hits.values() for path in paths)])
        self.found = {kind: self._holding(kind) for kind in _KINDS}
        notebooks = self.found.pop(PYTHON_CELLS)
        self.found[PYTHON_CODE] += [path for path in notebooks if re.search(TRIGGERS, self.files.legible(path))]

    def _holding(self, kind: CodeKind) -> list[str]:
        disguised = {path for path in self._disguised if path.endswith(kind.suffixes)}
        held = {path for path in disguised if re.search(kind.trigger, self.files.legible(path), re.MULTILINE)}
        return sorted(path for path in {*self._hits[kind]} - disguised | held if not self._is_test(path))

    def _is_test(self, path: str) -> bool:
        """A name is not enough, since `ab_test.py` may well fit a model."""
        if not _NAMED_AS_A_TEST.search(path) or path in self._folders:
            return False
        text = self.files.legible(path)
        return bool(_TEST.search(text) or (_TEST_FUNCTION.search(text) and "assert" in text))

    def unseen(self) -> Iterator[Unread]:
        """Where ML code may be, and there is no text to tell by."""
        for path in self.files.absent_submodules:
            is_asked_for = any(folder and is_within(folder, path) for folder in self._folders)
            if is_asked_for or (self.wanted(f"{path}/") and not _NO_MODELS.search(path)):
                hint = "Run `git submodule update --init --recursive`, or list it in `exclude` under [code]."
                yield Unread(path, "is a submodule that is not checked out at the commit that is pinned", hint=hint)
        for folder in filter(None, self._folders):
            is_absent = any(is_within(folder, path) for path in self.files.absent_submodules)
            if not (is_absent or self._is_excluded(folder) or self.files.under(folder) or self.files.has(folder)):
                yield Unread(folder, "has no files, or git ignores them", hint="Correct `paths` under [code].")
        for path in sorted({*self._disguised, *self._hits[PYTHON_CODE], *self._hits[R_CODE]}):
            try:
                self.files.text(path)
            except AbsentError:
                if path.endswith((*PYTHON, *R)):
                    hint = "Run `git lfs pull`, or list it in `exclude` under [code]."
                    yield Unread(path, "is in Git LFS and was not fetched", hint=hint)
            except UnreadableError as error:
                if not error.legible and path.endswith((*PYTHON, *R)):
                    yield Unread(path, "cannot be read as text")

    @cached_property
    def paths(self) -> list[str]:
        """Where a model's imports, SQL, settings and DAG may be, which can be outside `folders`."""
        found = {path for paths in self.found.values() for path in paths}
        return [path for path in self.files.under("") if path in found or self.allowed(path)]

    def wanted(self, path: str) -> bool:
        """A folder that is asked for by name is read even if it is called `tests`."""
        inner = (path[len(folder) :] for folder in self._folders if is_within(path, folder))
        return any(not _NOT_OURS.search(rest) for rest in inner) and not self._is_excluded(path)

    def allowed(self, path: str) -> bool:
        if _NAMED_AS_A_TEST.search(path):
            return False
        return self.wanted(path) if _NOT_OURS.search(path) else not self._is_excluded(path)

    def _may_enter(self, folder: str) -> bool:
        return any(is_within(asked, folder) for asked in self._folders) or self.allowed(f"{folder}/")

    def _is_excluded(self, path: str) -> bool:
        return any(fits(path, pattern) or fits(path, f"{pattern}/*") for pattern in self._exclude)
