"""Control flow that only guards a job against trouble: tests for an empty frame, retries, and exits that fail."""

import ast

from downwind.python.effects.rows import Emptiness
from downwind.python.execution import Execution
from downwind.python.syntax import fingerprint, is_printing, last_name
from downwind.python.values.basic import Const, Namespace, Text, Value, hashed, truth
from downwind.python.values.frames import Frame
from downwind.python.values.planned import plan_of

_JUMPS = (ast.Return, ast.Break, ast.Continue)
_SKIP = "AirflowSkipException"  # which ends a task, and leaves its run green
_EXITS = ("exit", "quit", "_exit")


def note_emptiness(run: Execution, node: ast.If, test: str, scope: Namespace) -> None:
    """If it asks whether a frame has rows, note the guards that cannot change what an append of it adds."""
    frame, if_empty = _asked(node.test, scope)
    if isinstance(frame, Frame) and not frame.series:
        tests, digest = run.state(Emptiness), plan_of(frame).digest
        without_rows, with_rows = (node.body, node.orelse) if if_empty else (node.orelse, node.body)
        inside = [each for statement in with_rows for each in ast.walk(statement)]
        exits = any(map(is_exit, inside))
        # The guards of the two branches, and what the code after them is under if one of them jumps.
        harmless = {
            hashed(test, str(int(if_empty))): not exits,
            hashed(test, str(int(not if_empty))): all(is_printing(each) or is_exit(each) for each in without_rows),
            test: not (exits or any(isinstance(each, _JUMPS) for each in inside)),
        }
        for guard, is_harmless in harmless.items():
            if is_harmless:
                tests[guard] = digest
            else:
                tests.pop(guard, None)


def _asked(test: ast.expr, scope: Namespace) -> tuple[Value | None, bool]:
    """What a test asks about, and whether it holds if that has no rows."""
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=inner):
            frame, if_empty = _asked(inner, scope)
            return frame, not if_empty
        case ast.Compare(left=size, ops=[ast.Eq() | ast.NotEq() | ast.Gt() as op], comparators=[ast.Constant(value=0)]):
            return _measured(size, scope), isinstance(op, ast.Eq)
        case (
            ast.Attribute(value=ast.Name(id=name), attr="empty")
            | ast.Call(
                func=ast.Attribute(
                    value=ast.Name(id=name) | ast.Attribute(value=ast.Name(id=name), attr="rdd"),
                    attr="isEmpty" | "is_empty",
                )
            )
        ):
            return scope.find(name), True
    return _measured(test, scope), False


def _measured(size: ast.expr, scope: Namespace) -> Value | None:
    """The frame whose rows this counts, or whose first row it lists."""
    match size:
        case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="count"), args=[]):
            return scope.find(name)
        case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="head" | "take"), args=[ast.Constant(value=1)]):
            return scope.find(name)
        case ast.Call(func=ast.Name(id="len"), args=[inner]):
            return scope.find(inner.id) if isinstance(inner, ast.Name) else _measured(inner, scope)
        case ast.Name(id=name) if number := scope.find(name):
            for each in scope.names.values():
                rows = each.plan.rows if isinstance(each, Frame) and each.plan else ""
                if number.digest in (hashed("count", rows), hashed("len", rows)):
                    return each
    return None


def is_retry(loop: ast.For | ast.AsyncFor | ast.While) -> bool:
    """Whether it tries the same thing until that works, so that one turn stands for all."""
    attempt = next((each for each in loop.body if not (is_printing(each) or isinstance(each, ast.AugAssign))), None)
    if not isinstance(attempt, ast.Try) or not (isinstance(loop, ast.While) or last_name(loop.iter) == "range"):
        return False
    tried = [*attempt.body, *attempt.orelse]
    inside = {node for statement in tried for node in ast.walk(statement)}
    stored = {
        name
        for node in ast.walk(loop)
        if node not in inside and isinstance(getattr(node, "ctx", None), ast.Store)
        for name in fingerprint(node).names
    }
    goes_on = any(isinstance(node, ast.Continue) for node in inside)
    is_same = stored.isdisjoint(name for statement in tried for name in fingerprint(statement).names)
    return isinstance(tried[-1], ast.Break | ast.Return) and is_same and not goes_on


def is_exit(node: ast.AST) -> bool:
    match node:
        case ast.Expr(value=ast.Call() as call):
            return last_name(call) in _EXITS
        case ast.Raise(exc=ast.expr() as error):
            return last_name(error) in ("SystemExit", _SKIP)
    return False


def is_failure(call: ast.expr, status: Value | None) -> bool:
    """Whether an exit fails the job. The argument of a notebook's exit is its result, not a status."""
    is_pythons = ast.unparse(getattr(call, "func", call)).rpartition(".")[0] in ("", "os", "sys")
    return is_pythons and last_name(call) != _SKIP and isinstance(status, Text | Const) and bool(truth(status))
