"""What a write looks like where no module of `libraries` can tell: in SQL, in other languages and in other libraries.

A table may be a file in a lake.
"""

import re
from collections.abc import Iterable
from functools import cache
from itertools import pairwise, starmap

from downwind.support.regexes import regex

_NAME = r"[^\s(;]+"
_KIND = r"(?:(?:materialized|external|transient|streaming|live|dynamic|secure|iceberg|unlogged|hybrid)\s+)*"
_STATEMENTS = (
    rf"insert\s+(?:(?:or\s+)?(?:replace|ignore)\s+)?(?:into|overwrite)\s+(?:\Z|(?:table\s+|into\s+)?{_NAME}\s*"
    r"(?:\Z|\(|\{|(?:select|values|with|partition|by|from|replace|format)\b))",
    rf"merge\s+(?:into\s+\Z|(?:into\s+)?{_NAME}\s+(?:(?:as\s+)?\w+\s+)?using\b)",
    rf"create\s+(?:or\s+(?:replace|refresh|alter)\s+)?{_KIND}(?:table|view)\s+(?:if\s+not\s+exists\s+)?(?:\Z|{_NAME}\s*"
    r"(?:\Z|[({;]|(?:as|select|tblproperties|using|like|clone|with"
    r"|partition\w*|cluster\w*|options|comment|location|stored|copy)\b))",
    rf"update\s+{_NAME}\s+(?:(?:as\s+)?\w+\s+)?set\s+(?:\Z|[({{]|[^\s=]+\s*=)",
    rf"delete\s+from\s+(?:\Z|{_NAME}\s*(?:\Z|;|(?:(?:as\s+)?\w+\s+)?(?:where|using)\b))",
    r"(?:truncate|alter|drop)\s+table\s",
    rf"copy\s+(?:into\s|{_NAME}\s*(?:\([^()]*\)\s*)?from\s+(?:stdin|['{{]))",
    r"(?:apply\s+changes\s+into|load\s+data\s+(?:into|overwrite|local|in(?:file|path)))\s",
)
# A statement starts a line or follows a bracket or a quote, which sets it apart from "could not insert into t".
_SQL = regex(rf"""(?:^|[;)"']|%sql|<<)[ \t]*(?:{"|".join(_STATEMENTS)})""", re.IGNORECASE | re.MULTILINE)
_COMMAND = regex(r"\bbq\s+(?:--\S+\s+)*load\b|--destination_table\b|\\copy\s+\w+.*\sfrom\s")

# Calls, keyword arguments and keys of settings that mean a write wherever they stand.
_TO_A_BUCKET = regex(r"\.upload\w*\(|gsutil|gcloud storage|(?<!BigQuery)To(?:GCS|GoogleCloudStorage)Operator\(")
_WORDS = regex(
    r"saveAsTable|insertInto|writeTo|writeStream|toTable|save_as_table|copy_into_table|write_pandas"  # Spark, Snowpark
    r"|create_or_replace_(?:view|dynamic_table)|when_?(?:[Nn]ot_?)?[Mm]atched\w*|write_dynamic_frame\w*"
    r"|write_data_frame\w*|write(?:Data)?Frame|purge_table|restoreTo(?:Version|Timestamp)"
    r"|to_sql|to_gbq|to_iceberg|to_delta|write_(?:database|delta|deltalake|iceberg|table)"
    r"|sink_(?:parquet|csv|ipc|ndjson|delta)|create_(?:feature_|streaming_)?table|(?:alter|drop)_column"
    r"|load_table_from_\w+|insert_rows\w*|copy_table|copy_expert|copy_records_to_table|bulk_load|insert_df"
    r"|insert_dataframe|write_disposition|writeDisposition|destinationTable|destination_(?:project_)?dataset_table"
    r"|WriteTo(?:BigQuery|Parquet|Jdbc|Snowflake)|apply_changes|create_auto_cdc_flow|output_table"
    r"|\w+To(?:BigQuery|Snowflake|Redshift|Postgres|MySql|MsSql|Sql|Hive|Trino)(?:Operator|Transfer)"  # Airflow
    r"|(?:Databricks)?CopyInto\w*Operator"
    r"|db(?:Write|Append|Create)Table|bq_table_upload|spark_write_\w+|rows_(?:insert|upsert|append)"  # R
)
# These write only if they are told where. Otherwise they give text, as for a dashboard's download button.
_SERIALIZERS = regex(r"(?:to|write)[_.](?:csv2?|tsv|parquet|feather|orc|ipc|avro|ndjson)|fwrite|write_(?:to_)?dataset")
_UPLOADS = frozenset({"put_object", "upload_fileobj", "upload_from_file", "upload_from_string", "load_string"})
_SPARK_WRITER = regex(r"mode|format|options?|partitionBy|parquet|csv|json|orc|jdbc|save")

# Frameworks store what a function returns. By library, the decorators and calls that declare such a function.
_DECLARATIONS = {
    "dlt": {"table", "view", "append_flow", "resource", "source", "transformer", "pipeline"},
    "pyspark.pipelines": {"table", "materialized_view", "temporary_view", "append_flow"},
    "dagster": {"asset", "multi_asset", "graph_asset"},
    "dagster_dlt": {"dlt_assets"},
    "dagster_sling": {"sling_assets"},
    "sqlmesh": {"model", "macro"},
    "astro": {"transform", "transform_file", "dataframe", "load_file", "append", "merge"},
    "airflow": {"snowpark", "snowpark_python", "snowpark_virtualenv"},
    "kedro": {"node", "Node"},
    "transforms.api": {"transform", "transform_df", "transform_pandas"},
    "mage_ai": {"transformer", "data_loader", "data_exporter"},
}


def is_writing_text(text: str) -> bool:
    """Whether this is SQL, or a shell's command, that writes a table."""
    return bool(_SQL.search(text) or _COMMAND.search(text))


@cache
def is_writing_word(word: str) -> bool:
    return bool(_WORDS.fullmatch(word))


def spells_a_write(text: str) -> bool:
    words = re.findall(r"\w+", text)
    is_call = any(map(is_writing_word, words)) or any(starmap(is_spark_writer, pairwise(words)))
    return is_call or is_writing_text(text)


def may_fill_a_bucket(texts: Iterable[str]) -> bool:
    """By an upload or a transfer, whose files are not followed."""
    return any(map(_TO_A_BUCKET.search, texts))


def is_serializer(word: str) -> bool:
    return bool(_SERIALIZERS.fullmatch(word))


def is_upload(word: str) -> bool:
    return word in _UPLOADS


def is_spark_writer(owner: str, member: str) -> bool:
    return owner == "write" and bool(_SPARK_WRITER.fullmatch(member))


@cache
def is_declaration(dotted: str) -> bool:
    """`dotted` is the full name, as in `pyspark.pipelines.table`."""
    name = dotted.rpartition(".")[2]
    return any(name in names and dotted.startswith(f"{library}.") for library, names in _DECLARATIONS.items())
