from tests.mlcode.reading import models_in, reads

VERTEX = """pipelines:
  %{ for region in regions ~}
  churn:
    training:
      state: ${state}
      pipeline_parameters:
        model_display_name: "churn-model"  # as in the registry
        prediction_type: classification
        target_column: churned
        data_source_bigquery_table_path: "bq://${project}.mart.users"
    prediction:
      bigquery_source: "${project}.mart.today"
      bigquery_destination_table: "${project}.ml.scores"
  report:
    table: mart.other
"""

TRIAGE = """temporal_config:
  model_update_frequency: 1month
label_config:
  query: |
    select id as entity_id, failed as outcome
    from clean.inspections where day > '{as_of_date}'
feature_aggregations:
  -
    prefix: visits
    from_obj: clean.visits
  - prefix: fines
    from_obj: "(select * from clean.fines
      join clean.places using (id)) as f"
grid_config:
  'sklearn.tree.DecisionTreeClassifier':
    max_depth: [1, 5]
"""


def test_automl_in_a_template(tmp_path):
    (model,) = models_in(tmp_path, {"config.yaml.tftpl": VERTEX}).values()
    assert (model.name, model.registered, model.label, model.site.line) == ("churn-model", True, "churned", 9)
    assert reads(model) == [("training", "mart.users"), ("serving", "mart.today")]
    assert list(model.outputs) == ["ml.scores"]


def test_the_digest_ignores_comments(tmp_path):
    texts = VERTEX, VERTEX.replace("as in", "see"), VERTEX.replace("classification", "regression")
    first, second, third = (models_in(tmp_path, {"a.yaml": text})["churn-model"].digest for text in texts)
    assert first == second != third


def test_triage(tmp_path):
    assert reads(models_in(tmp_path, {"inspections/config.yaml": TRIAGE})["inspections"]) == [
        ("training", "select id as entity_id, failed as outcome from clean.inspections where day > '?'"),
        ("training", "clean.visits"),
        ("training", "clean.fines"),
        ("training", "clean.places"),
    ]


def test_a_scripts_own_settings_are_no_second_model(tmp_path):
    settings = {"churn/job.json": '{"train_table": "mart.users", "target_column": "y", "model_type": "tree"}'}
    assert [reads(model) for model in models_in(tmp_path, settings).values()] == [[("training", "mart.users")]]
    (model,) = models_in(tmp_path, {"churn/fit.R": "m <- lm(y ~ x, d)"}).values()
    assert (model.site.path, list(model.mentions)) == ("churn/fit.R", ["mart.users"])


def test_a_mapping_of_columns_is_no_model(tmp_path):
    assert models_in(tmp_path, {"etl.yml": "copy:\n  source_table: a.b\n  target_column: c\n"}) == {}


def test_code_that_hands_the_settings_to_the_service_is_part_of_the_model(tmp_path):
    code = """from google_cloud_pipeline_components.v1.automl.tabular import utils
def compiled(parameters):
    check(parameters["data_source_bigquery_table_path"])
    return utils.get_automl_tabular_pipeline_and_parameters(**parameters)
"""
    (model,) = models_in(tmp_path, {"config.yaml": VERTEX, "ops.py": code}).values()
    assert [site.path for site in model.sites] == ["config.yaml", "ops.py"]
    assert [use.by for use in model.uses] == ["a scoring job"]
