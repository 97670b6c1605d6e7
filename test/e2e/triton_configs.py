"""Prints the values that tritonclient's ModelConfig reads from each file, and fails on any it cannot read."""

import json
import sys

from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig


def plain(field, value):
    if field.message_type:
        return fields(value)
    return field.enum_type.values_by_number[value].name if field.enum_type else value


def fields(message):
    result = {}
    for field, value in message.ListFields():
        if field.message_type and field.message_type.GetOptions().map_entry:
            item = field.message_type.fields_by_name["value"]
            result[field.name] = {key: plain(item, value[key]) for key in value}
        elif hasattr(value, "extend"):
            result[field.name] = [plain(field, item) for item in value]
        else:
            result[field.name] = plain(field, value)
    return result


def read(path):
    with open(path, encoding="utf-8") as file:
        return fields(text_format.Parse(file.read(), ModelConfig()))


print(json.dumps([read(path) for path in sys.argv[1:]]))
