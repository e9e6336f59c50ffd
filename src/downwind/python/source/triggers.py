"""What any Python file that fits or scores a model, or writes a table, must hold, so that no other is parsed."""

PYTHON = (".py", ".ipynb")

# Both are POSIX-extended, as they are given to `git grep -E` as well as to `re`.
TRIGGERS = (
    r"\.(fit|fit_[a-z_]+|partial_fit|train|train_on_batch|backward|predict|predict_[a-z_]+|decision_function"
    r"|score_samples|score_batch|forecast|regress|classify) *\("
    r"|curve_fit|auto_arima|cross_val|models:/|spark_udf|load_state_dict|torch\.load|ContainerSpec"
    r"|pycaret|pyspark\.ml|snowflake\.ml|import (train|cv)|_pipeline_and_parameters|Training(Job)?(Operator|Step)"
    r"|(from|import) (sentence_transformers|transformers|splink)|invoke_endpoint|serving[_-]endpoints|get_deploy_client"
    r"|register_model *\(|set_registered_model_alias|transition_model_version_stage"
)
WRITE_TRIGGERS = (
    r"[Ww]rite|save_?[Aa]s_?[Tt]able|to_(sql|gbq|iceberg|delta|csv|parquet|feather|orc)|sink_|_table|Table|insert[_I]"
    r"|INSERT|[Ii]nsert |MERGE|[Mm]erge into|CREATE|[Cc]reate( |_or_)|UPDATE|[Uu]pdate |DELETE|[Dd]elete from"
    r"|COPY|copy_|Operator|dlt|pipelines|dagster|kedro|astro|snowpark|awswrangler"
)
