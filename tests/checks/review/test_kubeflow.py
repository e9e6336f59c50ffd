"""A pipeline hands a table to its training step as a file."""

import pytest

from downwind import review
from tests.support.repos import pull_request

QUERY = """\
-- Fill in missing values
create or replace table `{{ dataset }}.{{ table }}` as
select miles, seconds, vendor, {% if label %} fare + tip as {{ label }} {% endif %}
from `{{ source }}`
where true {% for field in ["miles", "fare"] %} and {{ field }} is not null {% endfor %}
"""
PIPELINE = """\
import os
from pathlib import Path
from google_cloud_pipeline_components.v1.bigquery import BigqueryQueryJobOp
from jinja2 import Template
from kfp import dsl
from steps import export, train

@dsl.pipeline(name="fares")
def pipeline(source: str = os.environ["SOURCE"], dataset: str = "taxi"):
    text = (Path(__file__).parent / "prepare.sql").read_text()
    query = Template(text).render(dataset=dataset, table="prepared_trips", label="total", source=source)
    prepared = BigqueryQueryJobOp(query=query)
    data = export(table=f"{dataset}.prepared_trips").after(prepared).set_display_name("Export")
    train(data=data.outputs["data"])
"""
FIT = """\
trips = pd.read_csv({path}); XGBRegressor().fit(trips[["miles", "seconds"]], trips["total"])
"""
COMPONENTS = f"""\
from kfp.dsl import Dataset, Input, Output, component

@component
def export(table: str, data: Output[Dataset]):
    from google.cloud import bigquery
    bigquery.Client().extract_table(bigquery.Table(table_ref=table), data.uri).result()

@component
def train(data: Input[Dataset]):
    import pandas as pd
    from xgboost import XGBRegressor
    {FIT.format(path="data.path")}
"""
CONTAINERS = """\
from kfp import dsl

@dsl.container_component
def export(table: str, data: dsl.OutputPath("CSV")):
    return dsl.ContainerSpec(image="sdk", command=["bq"], args=["extract", "--compression=NONE", table, data])

@dsl.container_component
def train(data: dsl.Input[dsl.Dataset]):
    return dsl.ContainerSpec(image="trainer", command=["python", "-m", "fares"], args=["--input-path", data.path])
"""
TRAINER = f"""\
import argparse
import pandas as pd
from xgboost import XGBRegressor

parser = argparse.ArgumentParser()
parser.add_argument("--input-path")
{FIT.format(path="parser.parse_args().input_path")}
"""
STYLES = {
    "components": {"flow/steps.py": COMPONENTS},
    "containers": {"flow/steps.py": CONTAINERS, "trainer/fares/__main__.py": TRAINER},
}


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    ("path", "old", "new", "fails"),
    [
        ("flow/prepare.sql", "select miles,", "select miles * 1.6 as miles,", True),
        ("flow/prepare.sql", '["miles", "fare"]', '["miles"]', True),
        ("flow/prepare.sql", "fare + tip", "fare", True),
        ("flow/prepare.sql", "vendor,", "upper(vendor) as vendor,", False),
        ("flow/prepare.sql", "select miles,", "SELECT (miles) AS miles,", False),
        ("flow/pipeline.py", '"Export"', '"Export the trips"', False),
    ],
)
def test_an_edit_reaches_the_model_only_through_what_it_is_fitted_on(style, path, old, new, fails):
    files = {"flow/prepare.sql": QUERY, "flow/pipeline.py": PIPELINE} | STYLES[style]
    pull_request(".", files, {path: files[path].replace(old, new)})
    report = review(base="main", dialect="bigquery")
    assert not report.gaps
    assert [each.severity for each in report.impacts if each.type == "mlModel"] == ["critical"] * fails
