"""The components and their settings, told three ways: a listing, a reference page and a JSON Schema."""

import inspect
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from seismatch.api import InputError
from seismatch.case.case_file import CaseFile
from seismatch.case.faults import validated
from seismatch.case.loading import read_document
from seismatch.case.registry import DATA_SET_KINDS, KINDS, Entry, Registry, suggestion

PLAIN_TYPES = {"string": "text", "boolean": "true or false", "object": "mapping", "array": "list"}
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
STANDS_IN = {"type": "string", "pattern": r"^<.+>$|\$\{\w+\}|^[-+]?[0-9.]+[eE][-+]?[0-9]+$"}


def registry_for(case: Path | None) -> Registry:
    registry = Registry()
    if case is not None:
        document = read_document(case)
        data = document.data | {
            "plugins": document.expanded(document.data.get("plugins") or [], ("plugins",), {})
        }
        for path in validated(CaseFile, data, {"case": document.folder}).plugins:
            registry.add(path)
    return registry


def listing(registry: Registry, name: str | None) -> str:
    entries, lines = _sorted(registry), []
    if name is None:
        for entry in entries:
            lines.append(
                f"{entry.kind:13} {entry.name:17} {entry.origin.label:17} {_about(entry).splitlines()[0]}"
            )
            try:
                registry.find(entry.kind, entry.name)
            except InputError as error:
                lines.append(f"error: {error}")
        return "\n".join([*lines, *(f"error: {message}" for message in registry.broken)])
    chosen = [entry for entry in entries if name in (entry.name, entry.kind, f"{entry.kind}.{entry.name}")]
    if not chosen:
        message = f"there is no component {name}{suggestion(name, [entry.name for entry in entries])}"
        raise InputError("; ".join([message, *registry.broken]))
    for entry in chosen:
        lines += [f"{entry.kind}: {{use: {entry.name}}}    from {entry.origin.label}", _about(entry), ""]
        for setting, kind, default, meaning in _settings(entry.component):
            lines += [f"  {setting}: {kind}; {default or 'optional'}", *[f"      {meaning}"] * bool(meaning)]
        lines.append("")
    return "\n".join(lines).rstrip()


def reference(registry: Registry) -> str:
    lines = [
        "# Reference",
        "",
        "Every key of case.yaml. `seismatch plugins --markdown` writes this page.",
        "",
    ]
    lines += ["## Top level", "", *_table(CaseFile, set())]
    for kind, (_, base) in KINDS.items():
        lines += [f"## {kind}", ""]
        if kind != "localization" and (default := registry.default(kind)):
            lines += [f"The default is `{default}`.", ""]
        if common := set(base.model_fields):
            lines += ["Each of these components also takes:", "", *_table(base, set())]
        for entry in (entry for entry in _sorted(registry) if entry.kind == kind):
            lines += [f"### {kind}: {entry.name}", "", _about(entry), "", *_table(entry.component, common)]
    return "\n".join(lines).rstrip()


def case_schema(registry: Registry) -> dict[str, Any]:
    models: list[Any] = [CaseFile, *dict.fromkeys(entry.component for entry in _sorted(registry))]
    references, schema = models_json_schema([(model, "validation") for model in models])
    definitions = _as_written(schema["$defs"])

    def definition(model: type[BaseModel]) -> dict[str, Any]:
        return definitions[references[model, "validation"]["$ref"].rpartition("/")[2]]

    for kind in KINDS:
        entries = [entry for entry in _sorted(registry) if entry.kind == kind]
        names = {"anyOf": [{"enum": [entry.name for entry in entries]}, {"type": "string"}]}
        default = registry.default(kind, needs_taper=True)
        choice: dict[str, Any] = {
            "type": ["object", "string"],
            "required": [] if default else ["use"],
            "properties": {"use": names},
        }
        choice["allOf"] = []
        for entry in entries:
            definition(entry.component).setdefault("properties", {})["use"] = {}
            chosen: dict[str, Any] = {"type": "object", "properties": {"use": {"const": entry.name}}}
            chosen |= {} if entry.name == default else {"required": ["use"]}
            choice["allOf"].append({"if": chosen, "then": references[entry.component, "validation"]})
        definitions[kind], link = choice, {"$ref": f"#/$defs/{kind}"}
        many = kind in ("parameters", "observations")
        if kind in DATA_SET_KINDS:
            for reader in (entry for entry in _sorted(registry) if entry.kind == "observations"):
                definition(reader.component)["properties"][kind] |= link
            continue
        definition(CaseFile)["properties"][kind] |= {"additionalProperties": link} if many else link
        if kind in definitions["Twin"]["properties"]:
            definitions["Twin"]["properties"][kind] |= link
    top = {"$schema": "https://json-schema.org/draft/2020-12/schema", **definition(CaseFile)}
    del definitions["CaseFile"]
    return top | {"title": "seismatch case.yaml", "$defs": definitions}


def _as_written(node: Any) -> Any:
    """A number may be written as `<NAME>` or `${NAME}`, and a date in many ways."""
    if isinstance(node, list):
        return [_as_written(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {
        key: _as_written(v)
        for key, v in node.items()
        if not (key in ("format", "title") and isinstance(v, str))
    }
    if node.get("type") in ("number", "integer"):
        notes = {key: node.pop(key) for key in ("description", "default") if key in node}
        return {"anyOf": [node, STANDS_IN], **notes}
    return node


def _sorted(registry: Registry) -> list[Entry]:
    return sorted(registry.entries, key=lambda entry: (list(KINDS).index(entry.kind), entry.name))


def _about(entry: Entry) -> str:
    return inspect.cleandoc(entry.component.__doc__ or "No description.")


def _table(model: type[BaseModel], skipped: set[str]) -> list[str]:
    rows = [
        f"| `{name}` | {kind} | {default} | {meaning.replace('|', '&#124;')} |"
        for name, kind, default, meaning in _settings(model)
        if name.split(".")[0] not in skipped
    ]
    return ["| key | type | default | meaning |", "|---|---|---|---|", *rows, ""] if rows else []


def _settings(model: type[BaseModel]) -> Iterator[tuple[str, str, str, str]]:
    schema = model.model_json_schema()
    definitions, seen = schema.get("$defs", {}), set()

    def rows(node: dict[str, Any], prefix: str) -> Iterator[tuple[str, str, str, str]]:
        for name, field in node.get("properties", {}).items():
            default = "" if field.get("default") in (None, [], {}) else f"`{json.dumps(field['default'])}`"
            default = "required" if name in node.get("required", ()) else default.replace('"', "")
            yield (
                prefix + name,
                _type(field, definitions),
                default,
                " ".join(field.get("description", "").split()),
            )
            for inner in _references(field):
                if inner not in seen:
                    seen.add(inner)
                    yield from rows(definitions[inner], f"{prefix}{name}.")

    return rows(schema, "")


def _references(node: Any) -> Iterator[str]:
    if isinstance(node, dict) and "$ref" in node:
        yield node["$ref"].rpartition("/")[2]
    elif isinstance(node, dict | list):
        for item in node.values() if isinstance(node, dict) else node:
            yield from _references(item)


def _type(node: dict[str, Any], definitions: dict[str, Any]) -> str:
    if "$ref" in node:
        return _type(definitions[next(_references(node))], definitions)
    if "anyOf" in node:
        options = (_type(option, definitions) for option in node["anyOf"] if option.get("type") != "null")
        return " or ".join(dict.fromkeys(options))
    if "enum" in node or "const" in node:
        return ", ".join(f"`{value}`" for value in node.get("enum", [node.get("const")]))
    if "prefixItems" in node:
        return f"list of {len(node['prefixItems'])}"
    if "format" in node:
        return {"date-time": "date", "path": "file"}.get(node["format"], node["format"])
    bounds = "".join(f" {sign} {node[key]:g}" for key, sign in BOUNDS.items() if key in node)
    return PLAIN_TYPES.get(node.get("type", ""), node.get("type", "component")) + bounds
