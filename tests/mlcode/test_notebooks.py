"""Models in notebooks that are kept as text."""

import pytest

from tests.mlcode.reading import models_in

QUERY = "select age, churned from marts.users"
FIT = "from sklearn.svm import SVC\nSVC().fit(rows[['age']], rows.churned)\n"
READ = f"import pandas as pd\nrows = pd.read_sql({QUERY!r}, con)\n"
JUPYTEXT = "---\njupyter:\n  jupytext:\n    formats: md\n---\n"


def sql_notebook(plain, python):
    magic = "".join(f"-- MAGIC {line}\n" for line in ("%python", *python.splitlines()))
    return f"-- Databricks notebook source\n{plain}\n\n-- COMMAND ----------\n\n{magic}"


NOTEBOOKS = {
    "quarto": ("churn.qmd", f"# Churn\n```{{python}}\n#| echo: false\n{READ}```\nText.\n```{{python}}\n{FIT}```\n"),
    "markdown": ("churn.md", f"{JUPYTEXT}```python\n%%sql rows <<\n{QUERY}\n```\n\n```python tags=[]\n{FIT}```\n"),
    "myst": ("churn.md", f"{JUPYTEXT}```{{code-cell}} ipython3\n:tags: [hide]\n{READ}{FIT}```\n"),
    "cell magic": ("churn.py", f"# %%\n# %%sql rows <<\n# {QUERY}\n\n# %%\n{FIT}"),
    "cell's language": ("churn.py", f'# %% language="sql"\n# rows <<\n# {QUERY}\n# %%\n{FIT}'),
    "line magic": ("churn.py", f"# %%\n# rows = %sql {QUERY}\n{FIT}"),
    "sql": ("churn.sql", sql_notebook("use catalog main", READ + FIT)),
    "result": ("churn.sql", sql_notebook(QUERY, f"rows = _sqldf.toPandas()\n{FIT}")),
    "view": ("churn.sql", sql_notebook(f"create temp view t as {QUERY}", f"rows = spark.table('t').toPandas()\n{FIT}")),
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("path", "text"), NOTEBOOKS.values(), ids=NOTEBOOKS)
def test_the_model_is_found_with_its_query_and_its_line(tmp_path, path, text, newline):
    model = models_in(tmp_path, {path: text.replace("\n", newline)})["churn"]
    assert [read.query for read in model.reads] == [QUERY]
    assert "SVC().fit" in text.split("\n")[model.site.line - 1]


def test_code_that_is_only_shown_is_no_model(tmp_path):
    shown = f"```python\n{READ}{FIT}```\n"
    assert not models_in(tmp_path, {"README.md": shown, "a.qmd": f"```{{python}}\n1\n```\n{shown}"})
