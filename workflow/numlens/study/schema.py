"""Check a config against the schema of its typed settings, in words that say what to change."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import msgspec
import yaml
from jsonschema import Draft202012Validator, ValidationError, validators

from numlens.config import Config
from numlens.settings import SOME, UNIQUE, suggest
from numlens.study.experiments import EXPERIMENTS


def _whole_config() -> type[Config]:
    choices: Any = Literal[
        *(
            name
            for name, experiment in EXPERIMENTS.items()
            if not (experiment.runs_with or experiment.needed)
        )
    ]
    fields: list[Any] = [("experiments", Annotated[tuple[choices, ...], SOME, UNIQUE])]
    for name, experiment in EXPERIMENTS.items():
        fields += (
            [(experiment.section or name, experiment.settings, experiment.settings())]
            if experiment.settings
            else []
        )
    whole = msgspec.defstruct("WholeConfig", fields, bases=(Config,), kw_only=True)
    return cast(type[Config], whole)


if TYPE_CHECKING:
    WholeConfig = Config
else:
    WholeConfig = _whole_config()
SCHEMA = msgspec.json.schema(WholeConfig)

# JSON Schema counts 5.0 as an integer, and Python's slices and ranges do not.
_TYPES = Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, value: type(value) is int)


def schema_problems(config: Mapping[str, Any]) -> list[str]:
    def catalogued(_: object, catalog: str, name: object, __: object) -> Iterator[ValidationError]:
        known = config.get(catalog)
        if isinstance(name, str) and isinstance(known, dict) and name not in known:
            yield ValidationError(
                f"`{name}` is not in `{catalog}`. {suggest(name, map(str, known))} "
                "A new one needs an entry there"
            )

    checker = validators.extend(Draft202012Validator, {"catalog": catalogued}, type_checker=_TYPES)
    errors = checker(SCHEMA).iter_errors(config)
    lines = (line for error in errors for line in _explain(error))
    return list(dict.fromkeys([*_not_finite(config, ""), *lines]))


def _not_finite(value: object, place: str) -> Iterator[str]:
    """NaN passes every bound, and JSON would hand it to a job as null."""
    if isinstance(value, float) and not math.isfinite(value):
        yield f"`{place[1:]}`: {value} is not a finite number."
    elif isinstance(value, Mapping | list):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _not_finite(item, f"{place}.{key}")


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


def _explain(error: ValidationError) -> Iterator[str]:
    place = ".".join(map(str, error.absolute_path))
    rule: Any = error.schema
    if error.validator == "anyOf":  # a setting of several types
        wrong_types = {
            cause.relative_schema_path[0]
            for cause in error.context
            if cause.validator == "type" and not cause.path
        }
        fits = len(wrong_types) < len(rule["anyOf"])
        yield from (
            line
            for cause in error.context
            if cause.path
            or cause.validator != "type"
            or (not fits and cause.validator_value != "null")
            for line in _explain(cause)
        )
    elif error.validator == "additionalProperties":
        instance: Any = error.instance
        for key in instance:
            if key not in rule["properties"]:
                path = f"{place}.{key}".lstrip(".")
                yield f"Unknown key `{path}`. {suggest(key, rule['properties'])}"
    elif error.validator == "pattern":
        shown = "it" if place.endswith("endpoint") else repr(error.instance)  # may hold a secret
        yield f"`{place}`: {shown} must be {rule['description']}."
    elif error.validator == "not":
        yield f"`{place}`: {error.instance!r} is {rule['not']['description']}."
    elif error.validator == "uniqueItems":
        items: Any = error.instance
        twice = next(item for place, item in enumerate(items) if item in items[:place])
        yield f"`{place}` lists {twice!r} twice."
    else:
        yield f"`{place}`: {error.message}."
