"""The plugin in the real Actions runner, started from the example pipeline file, with events that come by Kafka."""

import json
import os
import subprocess
from contextlib import closing, contextmanager
from threading import Timer

import pytest
import yaml

from downwind.catalog import Proposal
from downwind.catalog.datahub import connect
from tests.support.catalogs import STAMP
from tests.support.datahub import datahub
from tests.support.glossary import REDEFINED, TERM, defined, glossary
from tests.support.http import Reply, serve
from tests.support.needs import ROOT, tool

CONTRACT, ASSERTION = "urn:li:dataContract:orders", "urn:li:assertion:enough-rows"
ORDERS = "urn:li:dataset:(urn:li:dataPlatform:snowflake,shop.orders,PROD)"


@contextmanager
def started(*command, **options):
    """A process with its output on one pipe, which is killed if it hangs."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **pipes | options) as process:
        watchdog = Timer(180, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


@pytest.fixture
def kafka():
    """The broker's process, and the variables that lead to it and to a registry of its one schema."""
    with started(tool("actions", "python"), "-P", ROOT / "tests/support/kafka.py", stderr=subprocess.DEVNULL) as broker:
        found = json.loads(broker.stdout.readline())
        schemas = {"/schemas/ids/1": Reply({"schema": found["schema"]})}
        with serve(lambda request: schemas.get(request.path, Reply({"error_code": 40401, "message": ""}, 404))) as url:
            yield broker, {"KAFKA_BOOTSTRAP_SERVER": found["address"], "SCHEMA_REGISTRY_URL": url}


def pipeline(folder, **config):
    example = yaml.safe_load((ROOT / "examples/datahub-actions/drift.yml").read_text())
    example["source"]["config"]["connection"]["consumer_config"]["auto.offset.reset"] = "earliest"
    example["action"]["config"] |= config
    example["options"]["failed_events_dir"] = str(folder)
    (folder / "pipeline.yml").write_text(yaml.safe_dump(example))
    return tool("actions", "datahub-actions"), "actions", "run", "-c", folder / "pipeline.yml"


def event(change, **fields):
    where = {"entityType": change.urn.split(":")[2], "entityUrn": change.urn, "aspectName": change.aspect}
    return where | {"changeType": "UPSERT", "aspect": change.value, "previousAspectValue": {}} | fields


def at_least(rows):
    total = {"operator": "GREATER_THAN", "parameters": {"value": {"type": "NUMBER", "value": str(rows)}}}
    volume = {"type": "ROW_COUNT_TOTAL", "entity": ORDERS, "rowCountTotal": total}
    return Proposal(ASSERTION, "assertionInfo", {"type": "VOLUME", "volumeAssertion": volume, "lastUpdated": STAMP})


def test_each_edit_opens_one_incident_however_often_it_arrives(kafka, slack, tmp_path):
    broker, variables = kafka
    edit, loosened = defined(REDEFINED), at_least(1)
    contract = Proposal(
        CONTRACT, "dataContractProperties", {"entity": ORDERS, "dataQuality": [{"assertion": ASSERTION}]}
    )
    ignored = [
        event(edit, changeType="RESTATE"),
        event(edit, aspectName="ownership"),
        event(edit, entityUrn=f"{TERM}_deleted_since"),
        event(loosened, entityUrn=f"{ASSERTION}-of-no-contract"),
        {key: value for key, value in event(edit).items() if key != "previousAspectValue"},
    ]
    for each in (*ignored, event(edit), event(edit), event(loosened)):
        print(json.dumps(each), file=broker.stdin, flush=True)

    with datahub() as hub:
        hub.load([*glossary().proposals, at_least(1000), contract])
        hub.load([edit, loosened])
        environment = os.environ | variables | {"DATAHUB_GMS_URL": hub.url}
        with started(*pipeline(tmp_path, notify=True), env=environment) as runner:
            log = ""
            while log.count("Slack") < 3 and "Traceback" not in log and (line := runner.stdout.readline()):
                log += line
            runner.terminate()
            log += runner.stdout.read()
            assert runner.wait() == 0, log
        with closing(connect(hub.url)) as catalog:
            incidents = catalog.search("incident")

    assert "Traceback" not in log
    assert (log.count("Posted to Slack"), log.count("Nothing new for Slack"), len(incidents)) == (2, 1, 2), log
    assert ["Order Total changed meaning" in text for text in slack.texts] == [True, False]
    assert "hidden0part" not in log


def test_a_misspelt_setting_stops_the_runner_at_its_start(kafka, tmp_path):
    with started(*pipeline(tmp_path, wrte=True), env=os.environ | kafka[1]) as runner:
        assert "unknown field `wrte`" in runner.stdout.read()
        assert runner.wait() != 0
