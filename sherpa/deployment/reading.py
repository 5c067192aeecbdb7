"""From TOML and the environment to a checked `Deployment`. Each error names its setting."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from types import NoneType
from typing import Any, NamedTuple, get_args, get_origin

import msgspec

from sherpa.deployment.checks import check
from sherpa.deployment.schema import BadSetting, Deployment, Size
from sherpa.deployment.secret import KEEP_IT_OUT
from sherpa.model.errors import CannotStart, unknown_name
from sherpa.model.limits import MIB
from sherpa.model.sizes import parsed_size

OVERRIDE_PREFIX = "SHERPA__"
_has_password = re.compile(r"://[^/:@]*:[^/]*@").search


class _Override(NamedTuple):
    variable: str
    text: str


def read_deployment(path: Path, environment: Mapping[str, str]) -> Deployment:
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise CannotStart(f"{path} is not TOML: {error}.") from None
    try:
        for variable in sorted(environment):
            if variable.startswith(OVERRIDE_PREFIX):
                _override(tables, _Override(variable, environment[variable]))
        deployment: Deployment = _built(Deployment, tables, (), path.absolute().parent)
        check(deployment)
    except BadSetting as error:
        raise CannotStart(f"{path}: {error}") from None
    return deployment


def _override(table: Any, override: _Override) -> None:
    def key_for(word: str) -> str:
        """A variable's name can hold no '-'."""
        return next((key for key in table if key.lower().replace("-", "_") == word), word)

    *outer, last = override.variable.removeprefix(OVERRIDE_PREFIX).lower().split("__")
    for word in outer:
        if not isinstance(table := table.setdefault(key_for(word), {}), dict):
            raise BadSetting(f"${override.variable}", f"{word} is a setting, with none inside it.")
    table[key_for(last)] = override


def _built(kind: Any, value: Any, at: tuple[str, ...], folder: Path) -> Any:
    """msgspec's own errors would leave out the names of regions and processes."""
    if NoneType in get_args(kind):
        kind = get_args(kind)[0]
    is_struct = isinstance(kind, type) and issubclass(kind, msgspec.Struct)
    if not is_struct and get_origin(kind) is not dict:
        return _leaf(kind, value, _named(at, value), folder)
    if not isinstance(value, dict):
        raise BadSetting(_named(at, value), "This must be a table of settings.")
    if is_struct:
        kinds = _kinds_in(kind, value, at)
        return kind(**{k: _built(kinds[k], each, (*at, k), folder) for k, each in value.items()})
    return {k: _built(get_args(kind)[1], each, (*at, k), folder) for k, each in value.items()}


def _kinds_in(struct: Any, table: dict[str, Any], at: tuple[str, ...]) -> dict[str, Any]:
    fields = msgspec.structs.fields(struct)
    kinds = {field.name: field.type for field in fields}
    for key, value in table.items():
        if key not in kinds:
            hint = KEEP_IT_OUT if key == "secret" else str(unknown_name("setting", key, kinds))
            raise BadSetting(_named((*at, key), value), hint)
    for field in fields:
        if field.required and field.name not in table:
            raise BadSetting(".".join([*at, field.name]), "This is missing, and has no default.")
    return kinds


def _leaf(kind: Any, value: Any, setting: str, folder: Path) -> Any:
    if is_text := isinstance(value, _Override):
        value = value.text
        if get_origin(kind) is list:
            value = [each.strip() for each in value.split(",") if each.strip()]
    elif _has_password(str(value)):
        mend = f"Give it in an environment variable that starts with {OVERRIDE_PREFIX}."
        raise BadSetting(setting, f"This holds a password, which the file must not. {mend}")
    try:
        if kind is Path:
            return folder / msgspec.convert(value, str)
        if kind is not Size:
            return msgspec.convert(value, kind, strict=not is_text)
        if (size := parsed_size(str(value))) < MIB:
            raise ValueError('Give at least "1MiB"')
    except (ValueError, msgspec.ValidationError) as error:
        raise BadSetting(setting, f"{str(error).rstrip('.')}.") from None
    return Size(size)


def _named(at: tuple[str, ...], value: object) -> str:
    return ".".join(at) + (f" (from ${value.variable})" if isinstance(value, _Override) else "")
