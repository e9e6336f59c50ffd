"""Picks the few files that are worth parsing, by their paths and by a search of their text."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from downwind.mlcode.python.triggers import TRIGGERS
from downwind.project.files import Files, is_within, joined
from downwind.support.patterns import fits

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
R_CODE = CodeKind((*R, *JUPYTER), rf"(^|[^A-Za-z0-9_.]|\\[nt]|\[[0-9;]*m)({R_FITS}) *\(")
STATEMENTS = CodeKind(
    (*SQL, *PYTHON),
    # git searches line by line, so a line that ends before it says what it creates is a hit too.
    "(CREATE|REPLACE|[Cc]reate|[Rr]eplace)([ \t\r]|\\\\[nrt])*"
    r"""((MODEL|[Mm]odel|(SNOWFLAKE|[Ss]nowflake)\.(ML|ml))([^A-Za-z0-9_]|$)|--|/\*|(["'][ ,+]*)?\\?"""
    "\r?$)"
    r"|(ML|ml)\.(PREDICT|[Pp]redict|FORECAST|[Ff]orecast|DETECT_ANOM|detect_anom|RECOMMEND|recommend|EXPLAIN_|explain_)"
    r"|!(PREDICT|[Pp]redict|FORECAST|[Ff]orecast|DETECT_ANOM|detect_anom)",
)
DBT_MODELS = CodeKind((".sql", *YAML), r"""materialized["']? *[:=] *["']?model([^a-z_]|$)""")
JOB_SETTINGS = CodeKind(
    CONFIG,
    r"""(target_col|label_col|target_variable|train_table|training_table|training_data)[a-z_]*"? *[:=] *[^ ]"""
    r"|TargetAttributeName|targetColumn|output_features|grid_config|model_grid_preset",
)
# Each has a search of its own, since one expression for them all takes several times as long.
_KINDS = (PYTHON_CODE, R_CODE, STATEMENTS, DBT_MODELS, JOB_SETTINGS)

_NOT_OURS = re.compile(
    r"(?:^|/)(?:tests?|testthat|(?:unit|integration)_tests|testdata|fixtures|venv|virtualenv|renv|packrat|node_modules"
    r"|(?:site|dist)-packages|_?vendor(?:ed)?|third_?party|dbt_(?:internal_)?packages|dbt_modules|target/(?:compiled|run))/"
    r"|(?:^|/)(?:test[_-][^/]*\.(?:py|R)|[^/]*_test\.py|tests?\.py|conftest\.py|target/[^/]*\.json)$"
)


def start(files: Files) -> None:
    for kind in _KINDS:
        files.start_matching(*kind)


class Candidates:
    """The files of one revision that are in `folders` and are the team's own code."""

    def __init__(self, files: Files, folders: Sequence[str], exclude: Sequence[str]) -> None:
        self.files = files
        self._folders = [joined(folder) for folder in folders]
        self._exclude = [joined(pattern) for pattern in exclude]
        start(files)
        self.found = {kind: list(filter(self.wanted, files.matching(*kind))) for kind in _KINDS}
        files.preload(path for paths in self.found.values() for path in paths)

    @cached_property
    def paths(self) -> list[str]:
        """Where a model's imports, SQL, settings and DAG may be, which can be outside `folders`."""
        return [path for path in self.files.under("") if self.allowed(path)]

    def wanted(self, path: str) -> bool:
        """A folder that is asked for by name is read even if it is called `tests`."""
        inner = (path[len(folder) :] for folder in self._folders if is_within(path, folder))
        return any(not _NOT_OURS.search(rest) for rest in inner) and not self._is_excluded(path)

    def allowed(self, path: str) -> bool:
        return self.wanted(path) if _NOT_OURS.search(path) else not self._is_excluded(path)

    def _is_excluded(self, path: str) -> bool:
        return any(fits(path, pattern) or fits(path, f"{pattern}/*") for pattern in self._exclude)
