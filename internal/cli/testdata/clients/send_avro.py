"""Writes a table of ratings to Kafka with confluent-kafka's Avro serializer.

usage: send_avro.py BROKERS REGISTRY TOPIC first|changes
"""

import json
import sys
from datetime import datetime, timezone
from decimal import Decimal

from confluent_kafka import Producer
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

brokers, registry_url, topic, part = sys.argv[1:]
registry = SchemaRegistryClient({"url": registry_url})
producer = Producer({"bootstrap.servers": brokers, "compression.type": "zstd", "transactional.id": "ratings"})

COLUMNS = [
    {"name": "review_no", "type": "long"},
    {"name": "npi", "type": ["null", "string"]},
    {"name": "stars", "type": {"type": "bytes", "logicalType": "decimal", "precision": 2, "scale": 1}},
    {"name": "written", "type": {"type": "long", "logicalType": "timestamp-millis"}},
    {"name": "comment", "type": "string"},
]


def record(name, fields):
    return json.dumps({"type": "record", "name": name, "fields": fields})


def serializer(name, fields, conf=None):
    return AvroSerializer(registry, record(name, fields), conf=conf)


def send(number, npi=None, stars=None):
    """Sends a tombstone if there are no stars."""
    headers = []
    row = stars and {
        "review_no": number, "npi": npi, "stars": Decimal(stars), "comment": "Hives after the injection",
        "written": datetime(2026, 3, 1, 9, 30, tzinfo=timezone.utc), "ward": "7b",
    }
    key = write_key({"review_no": number}, SerializationContext(topic, MessageField.KEY, headers))
    value = write_value(row, SerializationContext(topic, MessageField.VALUE, headers))
    producer.produce(topic, key=key, value=value, headers=headers)


producer.init_transactions()
producer.begin_transaction()
if part == "first":
    write_key, write_value = serializer("Key", COLUMNS[:1]), serializer("Rating", COLUMNS)
    send(1, "tony", "1.0")
    send(2, "tony", "2.0")
    send(3, "tony", "4.5")
    send(4, "karen", "5.0")
else:  # a newer schema, which the headers name by its GUID
    COLUMNS.append({"name": "ward", "type": "string", "default": ""})
    SchemaRegistryClient({"url": registry_url}).register_schema(topic + "-value", Schema(record("Rating", COLUMNS), "AVRO"))
    in_header = {"schema.id.serializer": header_schema_id_serializer, "auto.register.schemas": False, "use.latest.version": True}
    write_key = serializer("Key", COLUMNS[:1], in_header)
    write_value = serializer("Rating", COLUMNS, in_header)
    send(1, "karen", "3.0")
    send(2)
    send(4, "karen", "5.0")
producer.commit_transaction()

producer.begin_transaction()
send(9, "tony", "1.0")
producer.flush()
producer.abort_transaction()
