"""Writes and reads registry-framed topics with Confluent's own serializers.

Usage: serializers.py BROKER REGISTRY_URL DIRECTORY

It leaves the descriptor set of protos/ in DIRECTORY, fills the topics, and prints "produced". Then, for each line
"TOPIC OFFSET" of its input, it prints that record as Confluent's deserializers read it.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.confluent import meta_pb2
from confluent_kafka.schema_registry.confluent.type import decimal_pb2
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory, timestamp_pb2, wrappers_pb2
from google.type import date_pb2
from grpc_tools import protoc

Codec = Callable[[Any, SerializationContext], Any]

BROKER, REGISTRY_URL, DIRECTORY = sys.argv[1:]
REGISTRY = SchemaRegistryClient({"url": REGISTRY_URL})
PRODUCER = Producer({"bootstrap.servers": BROKER})
# Apicurio has no API for the associations that the default strategy asks for.
BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}

FULL_ORDER = {
    "id": 1,
    "customer": {"name": "Ada", "referrer": {"name": "Bob"}},
    "lines": [{"sku": "tea", "quantity": 4294967295}, {"sku": "cup"}],
    "notes": {"-7": "fragile"},
    "status": "PAID",
    "voucher": -5,
    "placed": "2024-02-29T13:45:00.123456Z",
    "rating": 0,
    "due": {"year": 2024, "month": 3, "day": 1},
    "total": {"value": "+DE=", "precision": 4, "scale": 2},
    "gift": False,
}
ADDRESS_SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
VISIT_SCHEMA = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "title": "Visit",
    "type": "object",
    "properties": {
        "id": {"type": "integer", "minimum": 0},
        "seen": {"type": "string", "format": "date-time"},
        "address": {"$ref": "address.json"},
        "tags": {"type": "array", "items": {"type": "string"}},
    },
    "additionalProperties": False,
}


def compile_protos() -> None:
    """Compiles protos/ with protoc, and adds its files to the default pool."""
    imported = descriptor_pb2.FileDescriptorSet()
    for module in (descriptor_pb2, timestamp_pb2, wrappers_pb2, date_pb2, meta_pb2, decimal_pb2):
        module.DESCRIPTOR.CopyToProto(imported.file.add())
    given, compiled = Path(DIRECTORY, "imported.desc"), Path(DIRECTORY, "order.desc")
    given.write_bytes(imported.SerializeToString())
    arguments = [f"-I{Path(__file__).parent / 'protos'}", f"--descriptor_set_in={given}", "--include_imports"]
    if protoc.main(["protoc", *arguments, f"--descriptor_set_out={compiled}", "shop/order.proto"]) != 0:
        sys.exit("protoc failed")
    for file in descriptor_pb2.FileDescriptorSet.FromString(compiled.read_bytes()).file:
        if file.package == "shop":
            descriptor_pool.Default().AddSerializedFile(file.SerializeToString())


def class_of(name: str) -> Any:
    return message_factory.GetMessageClass(descriptor_pool.Default().FindMessageTypeByName(name))


def produce(topic: str, serialize: Codec, value: Any, key: bytes | None = None) -> None:
    PRODUCER.produce(topic, serialize(value, SerializationContext(topic, MessageField.VALUE)), key)


def produce_protobuf() -> None:
    order_class, key_class = class_of("shop.Order"), class_of("shop.OrderKey")
    serialize = ProtobufSerializer(order_class, REGISTRY, BY_TOPIC)
    serialize_key = ProtobufSerializer(key_class, REGISTRY, BY_TOPIC)
    for fields in (FULL_ORDER, {"id": 2}):
        order = json_format.ParseDict(fields, order_class())
        key = serialize_key(key_class(id=order.id), SerializationContext("proto-orders", MessageField.KEY))
        produce("proto-orders", serialize, order, key)
        PRODUCER.produce("proto-bare", order.SerializeToString())
    line_class = class_of("shop.Order.Line")
    produce("proto-lines", ProtobufSerializer(line_class, REGISTRY, BY_TOPIC), line_class(sku="tea", quantity=2))


def produce_json() -> None:
    REGISTRY.register_schema("address", Schema(json.dumps(ADDRESS_SCHEMA), "JSON"))
    schema = Schema(json.dumps(VISIT_SCHEMA), "JSON", [SchemaReference("address.json", "address", 1)])
    visit = {"id": 1, "seen": "2024-02-29T14:45:00+01:00", "address": {"city": "Oslo"}, "tags": ["new"]}
    produce("json-visits", JSONSerializer(schema, REGISTRY, conf=BY_TOPIC), visit)


def produce_avro() -> None:
    schema = {"type": "record", "name": "Click", "fields": [{"name": "page", "type": ["null", "string"]}]}
    # This key is a BIGINT, whose bytes also spell the id 1.
    key = (1 << 24).to_bytes(8, "big")
    produce("avro-clicks", AvroSerializer(REGISTRY, json.dumps(schema), conf=BY_TOPIC), {"page": "/"}, key)


def as_dict(message: Any) -> dict[str, Any]:
    return json_format.MessageToDict(message, preserving_proto_field_name=True)


def protobuf_reader(name: str) -> Codec:
    deserialize = ProtobufDeserializer(class_of(name), BY_TOPIC, REGISTRY)
    return lambda data, context: as_dict(deserialize(data, context))


def show_records() -> None:
    readers: dict[str, Codec] = {
        "proto-orders": protobuf_reader("shop.Order"),
        "proto-lines": protobuf_reader("shop.Order.Line"),
        "proto-bare": lambda data, _: as_dict(class_of("shop.Order").FromString(data)),
        "json-visits": JSONDeserializer(None, schema_registry_client=REGISTRY, conf=BY_TOPIC),
    }
    read_key = protobuf_reader("shop.OrderKey")
    consumer = Consumer({"bootstrap.servers": BROKER, "group.id": "serializers", "enable.auto.commit": False})
    for line in sys.stdin:
        topic, offset = line.split()
        consumer.assign([TopicPartition(topic, 0, int(offset))])
        record = consumer.poll(60)
        value = readers[topic](record.value(), SerializationContext(topic, MessageField.VALUE))
        key = record.key() and read_key(record.key(), SerializationContext(topic, MessageField.KEY))
        print(topic, offset, json.dumps([key, value], sort_keys=True, separators=(",", ":")), flush=True)
    consumer.close()


compile_protos()
produce_protobuf()
produce_json()
produce_avro()
if PRODUCER.flush(60) > 0:
    sys.exit("some records were not produced")
print("produced", flush=True)
show_records()
