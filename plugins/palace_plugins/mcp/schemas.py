"""JSON schemas without the parts that cost an agent tokens and tell it nothing."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        return _without(super().model_schema(schema), "title")


class _Input(_Untitled):
    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """An argument that defaults to None, 0 or False is simply optional."""
        if schema.get("default", ...):
            return super().default_schema(schema)
        return self.generate_inner(_not_null(schema["schema"]))


class _Output(_Untitled):
    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """A field at its default is not sent, so one that defaults to None is never null."""
        return self.generate_inner(_not_null(schema["schema"]))

    def dict_schema(self, schema: core_schema.DictSchema) -> JsonSchemaValue:
        return {"type": "object"}

    def list_schema(self, schema: core_schema.ListSchema) -> JsonSchemaValue:
        return _bare_unless_of_records(super().list_schema(schema))

    def tuple_schema(self, schema: core_schema.TupleSchema) -> JsonSchemaValue:
        return _bare_unless_of_records(super().tuple_schema(schema))

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        inner = self.generate_inner(schema["schema"])
        return {**inner, "type": [inner["type"], "null"]}

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        return _without(super().model_schema(schema), "description", "additionalProperties", "required")


def input_schema(arguments: type[BaseModel]) -> dict[str, Any]:
    return arguments.model_json_schema(schema_generator=_Input)


def output_schema(reply: type[BaseModel]) -> dict[str, Any]:
    """With nested objects in place, which is shorter and suits clients that follow no `$ref`."""
    schema = reply.model_json_schema(schema_generator=_Output)
    definitions = schema.pop("$defs", {})

    def inlined(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        node = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        return {key: inlined(value) for key, value in node.items()}

    return dict(inlined(schema))


def _bare_unless_of_records(array: JsonSchemaValue) -> JsonSchemaValue:
    return array if "$ref" in array.get("items", ()) else {"type": "array"}


def _not_null(schema: core_schema.CoreSchema) -> core_schema.CoreSchema:
    return schema["schema"] if schema["type"] == "nullable" else schema


def _without(schema: JsonSchemaValue, *keys: str) -> JsonSchemaValue:
    return {key: value for key, value in schema.items() if key not in keys}
