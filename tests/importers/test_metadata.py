import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from downwind.catalog import Proposal
from downwind.errors import InputError
from downwind.importers.metadata import read_metadata, stream
from downwind.support.urns import dataset_urn
from tests.support.catalogs import record
from tests.support.cli import run

URN = dataset_urn("hive", "db.café")
LIVE = record(URN, "status", {"removed": False})
EXPECTED = [Proposal(URN, "status", {"removed": False})]


def read(content, encoding="utf-8"):
    text = content if isinstance(content, str) else json.dumps(content, indent=1, ensure_ascii=False)
    Path("file.json").write_bytes(text.encode(encoding))
    return list(read_metadata([Path("file.json")]))


def test_the_wire_form_reads_like_the_readable_one():
    wire = LIVE | {"aspect": {"contentType": "application/json", "value": '{"removed": false}'}}
    assert read([wire]) == read([LIVE]) == EXPECTED


def test_a_snapshot_gives_its_aspects_under_the_servers_names():
    avro = "com.linkedin.pegasus2avro"
    aspects = [
        {f"{avro}.ml.metadata.MLModelProperties": {"name": "m", "version": None}},
        {f"{avro}.ml.metadata.TrainingData": {"trainingData": []}},
        {f"{avro}.schema.SchemaMetadata": {"platformSchema": {f"{avro}.schema.MySqlDDL": {}}}},
    ]
    snapshot = {"proposedSnapshot": {f"{avro}.metadata.snapshot.MLModelSnapshot": {"urn": URN, "aspects": aspects}}}
    assert [(p.aspect, p.value) for p in read([snapshot])] == [
        ("mlModelProperties", {"name": "m"}),
        ("mlModelTrainingData", {"trainingData": []}),
        ("schemaMetadata", {"platformSchema": {"com.linkedin.schema.MySqlDDL": {}}}),
    ]


def test_a_delete_needs_no_aspect():
    assert read([{"entityUrn": URN, "changeType": "DELETE"}]) == [Proposal(URN, None, None, "DELETE")]


def test_the_edit_time_is_never_taken_from_last_observed():
    edited = {"lastObserved": 9, "aspectModified": {"time": 5, "actor": "urn:li:corpuser:one"}}
    stamped, observed = read([LIVE | {"systemMetadata": edited}, LIVE | {"systemMetadata": {"lastObserved": 9}}])
    assert (stamped.actor, stamped.time, observed.time) == ("urn:li:corpuser:one", 5, None)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(encoding):
    assert read(json.dumps([LIVE], indent=1, ensure_ascii=False).replace("\n", "\r\n"), encoding) == EXPECTED


def test_one_record_a_line():
    assert read(f"{json.dumps(LIVE)}\n\n{json.dumps(LIVE)}\n") == EXPECTED * 2


@pytest.mark.parametrize("chunk", [1, 7, 64])
def test_records_may_straddle_chunks(monkeypatch, chunk):
    monkeypatch.setattr(stream, "_CHUNK", chunk)
    assert read([LIVE] * 5) == EXPECTED * 5


def test_a_datapack_is_read_in_the_order_of_its_index():
    Path("pack").mkdir()
    for name in "abc":
        Path(f"pack/{name}.json").write_text(json.dumps([record(URN, name, {})]))
    Path("pack/index.json").write_text(json.dumps({"files": ["b.json", {"path": "a.json"}]}))
    assert [p.aspect for p in read_metadata([Path("pack")])] == ["b", "a"]
    Path("pack/index.json").write_text(json.dumps({"files": ["../secret.json"]}))
    with pytest.raises(InputError, match="outside the pack"):
        list(read_metadata([Path("pack")]))


def nested(depth):
    return "[" * depth + "]" * depth


BAD_FILES = {
    "is cut off": json.dumps([LIVE, LIVE])[:-40],
    "cut off, or not JSON, from line 1": json.dumps([LIVE])[:-1],
    "is empty": " \n",
    "nested more than 100 levels": nested(200_000),
    "line 1: nested more than": '[{"a": ' + nested(150) + "}]",
    "status is nested more than": json.dumps([LIVE | {"aspect": {"value": '{"a": ' + nested(150) + "}"}}]),
    "line 2: not valid JSON": '[\n{"entityUrn" "no colon here, and much more after it"}]',
    "more after the end": "[] []",
    "line 1: this is not a metadata record": '{"nodes": {}}',
    "load a manifest with --dbt": '{"metadata": {"dbt_schema_version": "v12"}}',
    "'orders' is not a URN": json.dumps([LIVE | {"entityUrn": "orders"}]),
    "changeType must be": json.dumps([LIVE | {"changeType": "MERGE"}]),
    "aspect.value of status is not valid JSON": json.dumps([LIVE | {"aspect": {"value": "{"}}]),
    "half of a Unicode character": json.dumps([record(URN, "x", {"a": "\ud800"})]),
    "a patch must be a list": json.dumps([record(URN, "x", {"a": 1}, "PATCH")]),
}


@pytest.mark.parametrize("said", BAD_FILES)
def test_a_bad_file_gives_one_clear_message_and_changes_nothing(said):
    Path("good.json").write_text(json.dumps([LIVE]))
    Path("bad.json").write_text(BAD_FILES[said])
    result = run("catalog", "load", "good.json", "bad.json")
    assert result.exit_code == 2
    assert said in result.stderr
    assert len(result.stderr.splitlines()) == 2
    assert not Path(".downwind").exists()


def test_an_endless_record_is_refused(monkeypatch):
    monkeypatch.setattr(stream, "MAX_RECORD_CHARACTERS", 2**20)
    with pytest.raises(InputError, match="a record is over 1 MiB"):
        read('[{"a": "' + "x" * 2**22)


KEYS = st.sampled_from(["upstreams", "dataset", "fineGrainedLineages", "fields", "op", "path", "value", "siblings"])
LEAVES = st.sampled_from([None, 1, True, "", "add", "remove", URN, "/upstreams/x", "/fineGrainedLineages/a/b/c/d"])
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=12)
RECORDS = st.builds(
    record,
    st.just(URN),
    st.sampled_from(["upstreamLineage", "schemaMetadata", "siblings", "status", "datasetProperties", "operation"]),
    VALUES,
    st.sampled_from(["UPSERT", "PATCH", "DELETE"]),
)


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(RECORDS | VALUES, max_size=3))
def test_any_json_is_loaded_and_walked_or_refused_in_plain_words(records):
    Path("fuzz.json").write_text(json.dumps(records))
    said = run("catalog", "load", "fuzz.json").stderr + run("impact", URN, "--column", "a").stderr
    assert "fault in downwind" not in said
