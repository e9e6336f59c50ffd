"""A project's `config.yaml`, or as much of its `config.py` as is written out."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from downwind.project.readers.sqlmesh import MARK
from downwind.project.templates import sandbox
from downwind.project.templates.unknown import Named, Unknown, guessing
from downwind.python.source.parsing import parse
from downwind.repository.yamls import load_mapping, mapping

_READ = {MARK, "variables", "gateways", "default_gateway", "model_naming", "project"}
_PRODUCTION = ("prod", "prd", "production")
_PLACE = ("type", "database", "catalog", "catalogs", "project")  # of a connection
_INERT = {
    *("cicd_bot", "default_target_environment", "disable_anonymized_analytics", "environment_ttl", "format", "linter"),
    *("log_limit", "notification_targets", "pinned_environments", "plan", "run", "snapshot_ttl", "ui", "users"),
}


@dataclass(frozen=True)
class Settings:
    """`variables` has the value of each for every gateway, the default one's first. `unread` may decide anything.

    `places` says where the gateways for production build. If none is named so, that is the default one.
    """

    project: str
    defaults: Mapping[str, Any]
    variables: Mapping[str, list[Any]]
    connection: str
    places: Mapping[str, object]
    infers_names: bool
    unread: object

    @classmethod
    def of(cls, path: str, text: str) -> "Settings":
        stated, unknowns = (_written_out(path, text), text) if path.endswith(".py") else _rendered(path, text)
        gateways = {str(name).lower(): mapping(each) for name, each in mapping(stated.get("gateways")).items()}
        default = str(stated.get("default_gateway")).lower()
        default = default if default in gateways else next(iter(gateways), "")
        first = gateways.get(default, {})
        production = [name for name in _PRODUCTION if name in gateways] or [default]
        variables: dict[str, list[Any]] = {}
        for gateway in (first, *gateways.values()):
            for name, value in (mapping(stated.get("variables")) | mapping(gateway.get("variables"))).items():
                if value not in (values := variables.setdefault(str(name).lower(), [])):
                    values.append(value)
        return cls(
            str(stated.get("project") or ""),
            mapping(stated.get(MARK)),
            variables,
            str(mapping(first.get("connection")).get("type") or ""),
            {name: _place(gateways.get(name, {})) for name in production},
            bool(mapping(stated.get("model_naming")).get("infer_names")),
            (unknowns, {key: value for key, value in stated.items() if key not in _READ | _INERT}),
        )


def _place(gateway: Mapping[str, Any]) -> object:
    return [mapping(gateway.get("connection")).get(key) for key in _PLACE]


def _rendered(path: str, text: str) -> tuple[dict[str, Any], object]:
    """The file is a template. Also gives what a run may fill in otherwise: all of it, if it branches on the run."""
    if not sandbox.is_template(text):
        return load_mapping(text, path), set()

    def env_var(key: str, default: object = None) -> object:
        if default is None:
            return Unknown("env_var", (key,))
        guesses.defaults.add(key)
        return default

    with guessing(answer=False) as guesses:
        rendered = sandbox.render(text, sandbox.TemplateNames({"env_var": env_var}, Named)).text
    return load_mapping(rendered, path), text if guesses.asked or "{%" in text else guesses.defaults


def _written_out(path: str, text: str) -> dict[str, Any]:
    nodes = (node for statement in parse(path, text).statements for node in ast.walk(statement))
    calls = (node for node in nodes if isinstance(node, ast.Call) and any(k.arg == MARK for k in node.keywords))
    return mapping(next(map(literal, calls), None))


def literal(node: ast.expr) -> Any:
    """A call stands for its keywords. What only a run could tell is left out."""
    if isinstance(node, ast.Call | ast.Dict):
        pairs = (
            [(each.arg, each.value) for each in node.keywords]
            if isinstance(node, ast.Call)
            else [(key and literal(key), value) for key, value in zip(node.keys, node.values, strict=True)]
        )
        values = ((key, literal(value)) for key, value in pairs if isinstance(key, str))
        return {key: value for key, value in values if value is not None} or None
    with suppress(ValueError, TypeError):
        return ast.literal_eval(node)
    return None
