"""Check a config against config/schema.yaml, in words that say what to change."""

import difflib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError, validators

from numlens.paths import ROOT

SCHEMA = yaml.load((ROOT / "config" / "schema.yaml").read_text("utf-8"), yaml.SafeLoader)
CATALOGS = ("model_catalog", "attribute_catalog", "class_catalog")

# JSON Schema counts 5.0 as an integer, and Python's slices and ranges do not.
_TYPES = Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, value: type(value) is int)
_Validator = validators.extend(Draft202012Validator, type_checker=_TYPES)


def schema_problems(config: dict[str, Any]) -> list[str]:
    errors = _Validator(SCHEMA).iter_errors(config)
    return list(dict.fromkeys(line for error in errors for line in _explain(error)))


def repeated_keys(path: Path) -> Iterator[str]:
    """YAML keeps only the last, so a block pasted at the end would undo an earlier one unseen."""
    pending = [yaml.compose(path.read_bytes())] if path.suffix in (".yaml", ".yml") else []
    for node in pending:
        lines: dict[str, int] = {}
        for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
            name, line = str(key.value), key.start_mark.line + 1
            if name in lines and name != "<<":  # merges add up
                yield f"{path} has `{name}` on line {lines[name]} and on line {line}. Join them."
            lines[name] = line
            pending.append(value)


def fill_catalogs(config: dict[str, Any]) -> None:
    """Give each catalog entry the defaults of the keys that it leaves out."""
    for catalog in CATALOGS:
        keys = SCHEMA["properties"][catalog]["additionalProperties"]["properties"]
        defaults = {key: rule["default"] for key, rule in keys.items() if "default" in rule}
        config[catalog] = {name: defaults | entry for name, entry in config[catalog].items()}


def suggest(word: object, choices: Iterable[str]) -> str:
    choices = list(choices)
    close = difflib.get_close_matches(str(word), choices, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"The choices are {', '.join(choices)}."


def _explain(error: ValidationError) -> Iterator[str]:
    place = ".".join(map(str, error.absolute_path))
    rule: Any = error.schema
    if error.validator == "additionalProperties":
        instance: Any = error.instance
        for key in instance:
            if key not in rule["properties"]:
                path = f"{place}.{key}".lstrip(".")
                yield f"Unknown key `{path}`. {suggest(key, rule['properties'])}"
    elif error.validator == "pattern":
        yield f"`{place}`: {error.instance!r} must be {rule['description']}."
    elif error.validator == "not":
        yield f"`{place}`: {error.instance!r} is {rule['description']}."
    else:
        yield f"`{place}`: {error.message}."
