"""The tests that turn predictions into decisions. They are part of the model, wherever their result goes."""

import ast
from collections.abc import Sequence
from dataclasses import replace

from downwind.python.syntax import words
from downwind.python.values.basic import Call, Func, Text, Value, digest_of, within
from downwind.python.values.frames import Expr, Frame, predictions_in

COMPARISONS = words("""
    between binarize clip cut digitize ge greater greater_equal gt is_between le less less_equal lt percentile qcut
    quantile searchsorted
""")
_TAKE_A_CONDITION = words("eval filter query selectExpr where")


def compared(result: Value, sides: Sequence[Value]) -> Value:
    """The result of `a > b`. An expression does not know its frame yet, so it only remembers that it compares."""
    _record(digest_of(result), *(side for side in sides if isinstance(side, Frame)))
    return replace(result, compares=True) if isinstance(result, Expr) else result


def called(call: Call) -> None:
    frames = [each for each in (call.receiver, *call.given) if isinstance(each, Frame) and each.predictions]
    if frames and _compares(call):
        _record(call.digest, *frames)


def _compares(call: Call) -> bool:
    if call.name in COMPARISONS or any(expr.compares for expr in within(Expr, *call.given)):
        return True
    if call.name in _TAKE_A_CONDITION and any(isinstance(each, Text) for each in call.args):
        return True
    functions = (each.node for each in call.given if isinstance(each, Func))
    return any(isinstance(node, ast.Compare) for function in functions for node in ast.walk(function))


def _record(digest: str, *frames: Frame) -> None:
    for prediction in predictions_in(*(frame for frame in frames if not _is_as_read(frame))):
        prediction.thresholds.add(digest)


def _is_as_read(frame: Frame) -> bool:
    """Whether it is a column of the table, which only sits beside the predictions."""
    return frame.series and any({each.column for each in origins} == {key} for key, origins in frame.columns.items())
