"""The YAML that an R model takes its parameters from."""

import pytest

from tests.support.cli import report
from tests.support.repos import pull_request

PARAMS = "note: first\nmodel:\n  trees: 100\n  plot: true\n  depth: 6\n"
FILES = {
    "params.yaml": PARAMS,
    "R/setup.R": 'params <- yaml::read_yaml(here("params.yaml"))\n',
    "pipeline/train.R": 'rows <- dbGetQuery(con, "select km, minutes from trips")\n'
    "eta <- ranger(minutes ~ km, data = rows, num.trees = params$model$trees, "
    "max.depth = get(name)$model$depth)\nprint(params$note)\n",
}


@pytest.mark.parametrize(
    ("old", "new", "rules"),
    [
        ("100", "500", ["ml-code-changed"]),
        ("6", "7", ["ml-code-changed"]),
        ("first", "second", []),
        ("true", "false", []),
    ],
)
def test_only_a_value_that_reaches_the_fit_changes_the_model(old, new, rules):
    pull_request(".", FILES, {"params.yaml": PARAMS.replace(old, new)})
    got = report("review", "--base", "main")
    assert ([finding["rule"] for finding in got["findings"]], got["gaps"]) == (rules, [])
