from pathlib import Path

import pytest
from msgspec.structs import fields

import downwind
from downwind.config.settings import SeveritySettings
from downwind.pipeline.severity import RULES, Circumstances, judge
from downwind.report import SEVERITIES
from tests.support.catalogs import Builder
from tests.support.cli import run


@pytest.mark.parametrize(
    ("facts", "severity"),
    [
        (Circumstances("mlModel", "trained", True), "critical"),
        (Circumstances("mlModel", "inference", True), "high"),
        (Circumstances("mlModel", "unknown", True), "high"),
        (Circumstances("dataset", broken=True), "high"),
        (Circumstances("chart", meaning_changed=True), "high"),
        (Circumstances("mlModel", "trained", None), "medium"),
        (Circumstances("mlFeatureTable"), "medium"),
        (Circumstances("dashboard"), "medium"),
        (Circumstances("dataset", meaning_changed=True), "low"),
        (Circumstances("dashboard", tags=["dbt:tier_1"]), "high"),
        (Circumstances("dataset", tags=["Tier1", "Critical"]), "medium"),
        (Circumstances("dataset", tags=["Tier10", "non-critical"]), "low"),
        (Circumstances("mlModel", "trained", True, tags=["Tier1"]), "critical"),
    ],
)
def test_the_table(facts, severity):
    assert judge(facts, SeveritySettings())[0] == severity


def test_a_verdict_lists_its_clauses():
    assert judge(Circumstances("dashboard", tags=["critical"]), SeveritySettings())[1] == (
        "a dashboard or chart: medium",
        "tagged Critical: raised to high",
    )


def test_every_row_is_a_setting():
    assert list(dict.fromkeys(rule.setting for rule in RULES)) == [
        field.name for field in fields(SeveritySettings) if field.default in SEVERITIES
    ]


@pytest.fixture
def catalog():
    built = Builder()
    users, archive = built.table("users", "age plan note"), built.table("archive", "age")
    far = built.table(
        "far", "years", lineage={"years": [(built.table("near", "a", lineage={"a": [(users, "age")]}), "a")]}
    )
    age = built.feature("age", users, "age")
    built.model("trained", trained_on=[users], features=[age], deployed=True, owner="growth")
    built.model("far_trained", trained_on=[far])
    built.model("serving", trained_on=[archive], features=[age], deployed=True, owner="growth")
    built.model("untraced", features=[age], deployed=True)
    only_run = built.add("urn:li:mlModel:(urn:li:dataPlatform:mlflow,only_run,PROD)", status={"removed": False})
    built.add(
        "urn:li:dataProcessInstance:lone",
        dataProcessInstanceInput={"inputs": [], "inputEdges": [{"destinationUrn": far}]},
        dataProcessInstanceOutput={"outputs": [], "outputEdges": [{"destinationUrn": only_run}]},
    )
    return built.save()


def test_trained_on_against_inference_only(catalog):
    impacts = downwind.impact("users", "age", catalog=catalog).impacts
    assert {i.name: (i.usage, i.severity, i.certain) for i in impacts if i.type == "mlModel"} == {
        "trained": ("trained", "critical", True),
        "serving": ("inference", "high", True),
        "untraced": ("unknown", "high", True),
        "far_trained": ("trained", "medium", False),
        "only_run": ("trained", "medium", False),
    }
    assert impacts[0].owners == ("growth",)
    assert "mlModelDeployment" in {i.type for i in impacts}


def test_a_column_that_no_model_reads_is_clean(catalog):
    assert downwind.impact("users", "note", catalog=catalog).status == "clean"


@pytest.mark.parametrize(
    ("settings", "options", "code"),
    [
        ("", [], 1),
        ("", ["--fail-on", "never"], 0),
        ('fail_on = "never"', ["--fail-on", "critical"], 1),
        ('fail_on = "critical"\n[severity]\ntrained_deployed_model = "high"', [], 0),
        ('fail_on = "critical"\n[lineage]\nmax_hops = 1\n[severity]\ntrained_deployed_model = "low"', [], 3),
        ('fail_on = "never"\n[lineage]\nmax_hops = 1', [], 0),
    ],
)
def test_exit_codes(catalog, settings, options, code):
    Path("downwind.toml").write_text(settings)
    assert run("impact", "users", "--column", "age", "--catalog", catalog, *options).exit_code == code
