"""The report as JSON."""

import json

import msgspec


def to_json(value: object) -> str:
    """Indented ASCII, so that it survives any console and holds no control character or CI command as such."""
    text = json.dumps(msgspec.to_builtins(value), indent=2)
    return text.replace("##", "#\\u0023") + "\n"
