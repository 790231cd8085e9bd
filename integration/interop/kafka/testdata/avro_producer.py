"""Fills topics with Confluent's own Avro serializer.

Usage: avro_producer.py BROKER REGISTRY_URL
"""

import json
import sys
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from confluent_kafka import Producer
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

BROKER, REGISTRY_URL = sys.argv[1:]
REGISTRY = SchemaRegistryClient({"url": REGISTRY_URL})
PRODUCER = Producer({"bootstrap.servers": BROKER})
# Apicurio has no API for the associations that the default strategy asks for.
BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}
MOMENT = datetime(2024, 2, 29, 13, 45, 0, 125000, UTC)


def logical(base: str, name: str, **attributes: Any) -> dict[str, Any]:
    return {"type": base, "logicalType": name, **attributes}


def record(name: str, **types: Any) -> str:
    fields = [{"name": field, "type": field_type} for field, field_type in types.items()]
    return json.dumps({"type": "record", "name": name, "fields": fields})


def produce(topic: str, schema: Schema | str, value: Any) -> None:
    serialize = AvroSerializer(REGISTRY, schema, conf=BY_TOPIC)
    PRODUCER.produce(topic, serialize(value, SerializationContext(topic, MessageField.VALUE)))


# Each field's type and value.
FIELDS: dict[str, tuple[Any, Any]] = {
    "flag": ("boolean", True),
    "big": ("long", -(1 << 63)),
    "ratio": ("float", 0.5),
    "note": (["null", "string"], "é"),
    "body": ("bytes", "é".encode()),
    "code": ({"type": "fixed", "name": "Code", "size": 2}, b"ok"),
    "size": ({"type": "enum", "name": "Size", "symbols": ["S", "L"]}, "L"),
    "amount": (logical("bytes", "decimal", precision=30, scale=2), Decimal("-1234567890123456789012.25")),
    "rate": ({**logical("fixed", "decimal", precision=9, scale=4), "name": "Rate", "size": 8}, Decimal("-0.0128")),
    "token": (logical("string", "uuid"), UUID(int=1)),
    "due": (logical("int", "date"), date(1969, 12, 31)),
    "opens": (logical("long", "time-micros"), time(1, 2, 3, 4)),
    "placed": (logical("long", "timestamp-millis"), MOMENT),
    "seen": (logical("long", "local-timestamp-micros"), MOMENT.replace(tzinfo=None)),
    "tags": ({"type": "map", "values": {"type": "array", "items": "int"}}, {"a": [1, 2], "b": []}),
    "address": ("shop.Address", {"city": "Oslo"}),
}

REGISTRY.register_schema("shop.Address", Schema(record("shop.Address", city="string"), "AVRO"))
ALL_TYPES = Schema(
    record("shop.Everything", **{name: field[0] for name, field in FIELDS.items()}),
    "AVRO",
    [SchemaReference("shop.Address", "shop.Address", 1)],
)
produce("avro-types", ALL_TYPES, {name: field[1] for name, field in FIELDS.items()})
produce("avro-bytes", '"bytes"', b"\x04hi")
sys.exit(PRODUCER.flush(60))
