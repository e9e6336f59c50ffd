"""A Kafka broker on loopback that carries DataHub's change log. A script for the Actions environment.

It prints the broker's address and the change log's Avro schema as one line of JSON. Then it publishes an event for
each line of JSON that it reads, until its input ends. The broker is librdkafka's own mock.
"""

import io
import json
import sys
from importlib.resources import files

import fastavro
from confluent_kafka import Producer

TOPIC = "MetadataChangeLog_Versioned_v1"
HEADER = b"\0\0\0\0\1"  # the registry's schema 1


def encoded(schema, event):
    for key in event.keys() & {"aspect", "previousAspectValue"}:
        event[key] = {"value": json.dumps(event[key]).encode(), "contentType": "application/json"}
    body = io.BytesIO()
    fastavro.schemaless_writer(body, schema, event)
    return HEADER + body.getvalue()


def main():
    schema = (files("datahub.metadata.schemas") / "MetadataChangeLog.avsc").read_text()
    producer = Producer({"test.mock.num.brokers": 1})
    for topic in (TOPIC, "MetadataChangeLog_Timeseries_v1", "PlatformEvent_v1"):
        [broker] = producer.list_topics(topic, timeout=30).brokers.values()  # asking for a topic makes it
    print(json.dumps({"address": f"{broker.host}:{broker.port}", "schema": schema}), flush=True)
    for line in sys.stdin:
        producer.produce(TOPIC, encoded(json.loads(schema), json.loads(line)), partition=0)
        producer.flush()


if __name__ == "__main__":
    main()
