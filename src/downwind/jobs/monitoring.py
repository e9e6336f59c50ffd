"""Python that only tells people how a job is going."""

import ast
import re
from collections import Counter

from downwind.python.syntax import words

_LOGGING = re.compile(
    r"print|logging\.basicConfig|(?:\w+\.)?_?log(?:ger|ging)?\.(?:debug|info|warning|error|exception|critical|setLevel)",
    re.IGNORECASE,
)
_EFFECTS = (ast.Call, ast.NamedExpr, ast.Await, ast.Yield, ast.YieldFrom)
_PURE_FUNCTIONS = words("float int len repr round str type")
_CLOCKS = words("isoformat monotonic now perf_counter strftime time total_seconds utcnow")
_NOTICE = re.compile(r"(?:Empty|Dummy|Email|SlackWebhook|SlackAPIPost)Operator")


def is_log(statement: ast.stmt) -> bool:
    """It sets up a log or adds a line to one, and calls nothing which could have an effect."""
    match statement:
        case ast.Expr(value=ast.Call() as call) if _LOGGING.fullmatch(ast.unparse(call.func)):
            return _has_plain_arguments(call) and all(keyword.arg != "file" for keyword in call.keywords)
        case ast.Assign(targets=[ast.Name()], value=ast.Call() as call):
            return ast.unparse(call.func) == "logging.getLogger" and _has_plain_arguments(call)
    return False


def drop_last_notices(tree: ast.Module) -> None:
    """Takes out of a DAG the tasks that do nothing or send a message, if no other task waits for them."""
    nodes = list(ast.walk(tree))
    uses = Counter(node.id for node in nodes if isinstance(node, ast.Name))
    for block in (node for node in nodes if isinstance(node, ast.Module | ast.With | ast.FunctionDef)):
        ends = Counter(map(_end_of_chain, block.body))
        last = {name for name in map(_notice_bound_by, block.body) if name and uses[name] == ends[name] + 1}
        kept: list[ast.stmt] = []
        for statement in block.body:
            match statement:
                case ast.Expr(value=ast.BinOp(left=before)) if _end_of_chain(statement) in last:
                    is_only_tasks = all(isinstance(task, ast.Name) for task in getattr(before, "elts", [before]))
                    kept += [] if is_only_tasks else [ast.Expr(before)]
                case _ if _notice_bound_by(statement) not in last:
                    kept.append(statement)
        block.body = kept


def _notice_bound_by(statement: ast.stmt) -> str | None:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)], value=ast.Call(func=ast.Name(id=operator)) as call):
            has_callback = any((keyword.arg or "").endswith(("_callback", "_execute")) for keyword in call.keywords)
            return name if _NOTICE.fullmatch(operator) and _has_plain_arguments(call) and not has_callback else None
    return None


def _end_of_chain(statement: ast.stmt) -> str | None:
    match statement:
        case ast.Expr(value=ast.BinOp(op=ast.RShift(), right=ast.Name(id=name))):
            return name
    return None


def _has_plain_arguments(call: ast.Call) -> bool:
    return all(_is_pure(each) for each in ast.walk(call) if each is not call and isinstance(each, _EFFECTS))


def _is_pure(node: ast.expr) -> bool:
    match node:
        case ast.Call(func=ast.Name(id=name)):
            return name in _PURE_FUNCTIONS
        case ast.Call(func=ast.Attribute(attr=name)):
            return name in _CLOCKS
    return False
