import base64
import json

NAMES = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


def unwrap(data, context):
    return data and [base64.b64decode(row["body"]["picture"]) for row in data]


def spell(data, context):
    return data and [{"word": NAMES[json.loads(row["body"])]} for row in data]
