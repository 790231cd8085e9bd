"""Writes the events of Debezium's PostgreSQL connector with Confluent's Avro serializer.

Usage: debezium.py BROKER REGISTRY_URL TOPIC

The table has the default replica identity, so an update has no old row and a delete has only the key.
"""

import json
import sys
from decimal import Decimal
from typing import Any

from confluent_kafka import Producer
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

Row = dict[str, Any]

BROKER, REGISTRY_URL, TOPIC = sys.argv[1:]
REGISTRY = SchemaRegistryClient({"url": REGISTRY_URL})
PRODUCER = Producer({"bootstrap.servers": BROKER})
# Apicurio has no API for the associations that the default strategy asks for.
BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}


def optional(name: str, schema: object) -> Row:
    """Return a field that may be null."""
    return {"name": name, "type": ["null", schema], "default": None}


def record(name: str, fields: list[Row]) -> Row:
    """Return a record as Confluent's AvroConverter spells a struct."""
    return {"type": "record", "name": name, "fields": fields, "connect.name": name}


def semantic(base: str, name: str) -> Row:
    """Return one of Debezium's types of time."""
    return {"type": base, "connect.version": 1, "connect.name": "io.debezium.time." + name}


ID = {"name": "id", "type": "int"}
AMOUNT = {
    "type": "bytes",
    "logicalType": "decimal",
    "precision": 10,
    "scale": 2,
    "connect.name": "org.apache.kafka.connect.data.Decimal",
    "connect.parameters": {"scale": "2", "connect.decimal.precision": "10"},
}
RATE = record(
    "io.debezium.data.VariableScaleDecimal",
    [{"name": "scale", "type": "int"}, {"name": "value", "type": "bytes"}],
)
VALUE = record(
    "shop.public.orders.Value",
    [
        ID,
        optional("amount", AMOUNT),
        optional("rate", RATE),
        optional("due", semantic("int", "Date")),
        optional("placed", semantic("long", "MicroTimestamp")),
        optional("note", "string"),
    ],
)
SOURCE = record(
    "io.debezium.connector.postgresql.Source",
    [{"name": "ts_ms", "type": "long"}, {"name": "table", "type": "string"}, optional("lsn", "long")],
)
ENVELOPE = record(
    "shop.public.orders.Envelope",
    [
        optional("before", VALUE),
        optional("after", VALUE["name"]),
        {"name": "source", "type": SOURCE},
        {"name": "op", "type": "string"},
        optional("ts_ms", "long"),
    ],
)
KEYS = AvroSerializer(REGISTRY, json.dumps(record("shop.public.orders.Key", [ID])), conf=BY_TOPIC)
VALUES = AvroSerializer(REGISTRY, json.dumps(ENVELOPE), conf=BY_TOPIC)


def produce(key: int, op: str, before: Row | None, after: Row | None) -> None:
    """Write an event, and after a delete its tombstone."""
    event = {"before": before, "after": after, "source": {"ts_ms": 1000, "table": "orders"}, "op": op, "ts_ms": 2000}
    encoded_key = KEYS({"id": key}, SerializationContext(TOPIC, MessageField.KEY))
    PRODUCER.produce(TOPIC, key=encoded_key, value=VALUES(event, SerializationContext(TOPIC, MessageField.VALUE)))
    if op == "d":
        PRODUCER.produce(TOPIC, key=encoded_key, value=None)


FIRST = {
    "id": 1,
    "amount": Decimal("12.34"),
    "rate": {"scale": 3, "value": b"\xff"},
    "due": 19782,
    "placed": 1709214300123456,
    "note": "long",
}
produce(1, "r", None, FIRST)
produce(2, "c", None, {"id": 2, "amount": Decimal("-1.00")})
produce(1, "u", None, FIRST | {"amount": Decimal("20.00"), "note": "__debezium_unavailable_value"})
produce(2, "d", {"id": 2}, None)
sys.exit(PRODUCER.flush(60))
