def handle(data, context):
    return data and [row.get("data") or row.get("body") for row in data]
