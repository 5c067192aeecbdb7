"""Short ways to write JSON Schema."""

from typing import Any

type Schema = dict[str, Any]

REFERENCE = "#/components/schemas/{name}"
TEXT: Schema = {"type": "string"}
FLAG: Schema = {"type": "boolean"}


def reference(name: str) -> Schema:
    return {"$ref": REFERENCE.format(name=name)}


def content(schema: Schema) -> Schema:
    return {"content": {"application/json": {"schema": schema}}}


def array(items: Schema, **rules: int) -> Schema:
    return {"type": "array", "items": items, **rules}


def nullable(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "null"}]}


def whole_number(low: int, high: int) -> Schema:
    return {"type": "integer", "minimum": low, "maximum": high}


def members(properties: dict[str, Schema], *required: str) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }
