"""Checks the REST calls that reached the stand-in against GitHub's own OpenAPI description."""

import functools
import json
import os
import re
from pathlib import Path

from jsonschema import Draft202012Validator


def descriptions():
    """The folder with GitHub's openapi.json and sample webhooks, events.json; None if there is none."""
    folder = os.environ.get("GITHUB_DESCRIPTIONS")
    return Path(folder) if folder else None


def problems(calls):
    """What the description does not allow. Without a description there is nothing to find."""
    folder = descriptions()
    if not folder:
        return []
    return [
        f"{call.method} {call.path}: {problem}"
        for call in calls
        if call.kind == "rest"
        for problem in _check(call, _description(folder))
    ]


@functools.cache
def _description(folder):
    return json.loads((folder / "openapi.json").read_text(encoding="utf-8"))


def _check(call, description):
    templates = [path for path in description["paths"] if re.fullmatch(re.sub(r"{\w+}", "[^/]+", path), call.path)]
    if not templates:
        yield "no such path"
        return
    template = min(templates, key=lambda path: path.count("{"))  # issues/comments before issues/{issue_number}
    operation = description["paths"][template].get(call.method.lower())
    if not operation:
        yield "no such method"
        return
    parameters = _strict(operation.get("parameters", []), description)
    in_path = {
        name[1:-1]: text for name, text in zip(template.split("/"), call.path.split("/"), strict=True) if "{" in name
    }
    yield from _check_parameters(in_path, [item for item in parameters if item["in"] == "path"])
    yield from _check_parameters(call.query, [item for item in parameters if item["in"] == "query"])
    yield from _check_body(call, _strict(operation.get("requestBody"), description))


def _check_parameters(given, parameters):
    schemas = {parameter["name"]: parameter["schema"] for parameter in parameters}
    for name, text in given.items():
        if name not in schemas:
            yield f"unknown parameter {name}"
        else:
            value = int(text) if schemas[name].get("type") == "integer" and text.isdigit() else text
            yield from (f"{name}: {error.message}" for error in Draft202012Validator(schemas[name]).iter_errors(value))


def _check_body(call, expected):
    if call.body is None:
        if expected and expected.get("required"):
            yield "a body is required"
    elif not expected:
        yield "takes no body"
    else:
        schema = expected["content"]["application/json"]["schema"]
        for error in Draft202012Validator(schema).iter_errors(call.body):
            yield f"{error.json_path}: {error.message}"


def _strict(node, description):
    """OpenAPI 3.0 as plain JSON Schema, with references followed and unknown properties forbidden."""
    if isinstance(node, list):
        return [_strict(item, description) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return _strict(functools.reduce(dict.get, node["$ref"].split("/")[1:], description), description)
    schema = {key: _strict(value, description) for key, value in node.items() if key != "examples"}
    if "properties" in schema:
        schema.setdefault("additionalProperties", False)
    return {"anyOf": [schema, {"type": "null"}]} if schema.get("nullable") else schema
