"""A small Mermaid graph of the shortest paths to the worst-hit assets."""

import re
from collections.abc import Sequence

from downwind.render.content.names import DisplayNames
from downwind.render.content.paths import PathGraph, best_paths
from downwind.render.content.safety import one_line
from downwind.render.content.wording import is_consumer, is_model
from downwind.render.markdown.escaping import fenced
from downwind.report import Impact

_MOST_STEPS = 10
_UNSAFE = re.compile(r"[^\w ,-]|(?<![^\W_])_|_(?![^\W_])")
# Pale fills with dark text read on GitHub's light and dark themes alike.
_CLASSES = {
    "cause": "fill:#24292f,stroke:#8c959f,color:#ffffff",
    "critical": "fill:#ffd7d5,stroke:#cf222e,color:#1f2328",
    "high": "fill:#ffe2c4,stroke:#bc4c00,color:#1f2328",
    "medium": "fill:#fff3bf,stroke:#9a6700,color:#1f2328",
}


def mermaid(impacts: Sequence[Impact], names: DisplayNames) -> str:
    """A dotted arrow is a link that is known only by table."""
    graph = PathGraph(best_paths(impacts, _MOST_STEPS), names, by_column=False)
    ids = {key: f"n{number}" for number, key in enumerate(graph.nodes)}
    hits = {impact.urn: impact for impact in reversed(impacts)}
    lines, classes = [], {}
    for key, hop in graph.nodes.items():
        hit = hits.get(key[0])
        label = _label(names.of(hop))
        lines.append(f'{ids[key]}(["{label}"])' if hit and is_model(hit) else f'{ids[key]}["{label}"]')
        if key in graph.roots or (hit and is_consumer(hit) and hit.severity in _CLASSES):
            classes[ids[key]] = hit.severity if hit and key not in graph.roots else "cause"
    for key, children in graph.children.items():
        lines += [
            f"{ids[key]} {'-.->' if hop.by == 'table' else '-->'} {ids[child]}" for child, hop in children.items()
        ]
    lines += [f"classDef {name} {style}" for name, style in _CLASSES.items() if name in classes.values()]
    lines += [f"class {node} {name}" for node, name in classes.items()]
    return fenced("mermaid", ["flowchart LR", *(f"  {line}" for line in lines)]) if len(ids) > 1 else ""


def _label(name: str) -> str:
    """Mermaid reads `#46;` as a character, and never as its own syntax or as Markdown."""
    line = one_line(name)
    short = line if len(line) <= 40 else f"…{line[-39:]}"
    return _UNSAFE.sub(lambda found: f"#{ord(found[0])};", short) or " "
