"""os.path, pathlib and `open`."""

from downwind.python.effects import settings
from downwind.python.execution import Execution
from downwind.python.methods import joined_path, path_attribute
from downwind.python.registry import calls
from downwind.python.values.basic import HOLE, Call, Opaque, Seq, Text, Value, as_text, digest_of


@calls("os.path.join .Path .PurePath .PosixPath")
def _join(run: Execution, call: Call) -> Value:
    return joined_path(call.args)


@calls("os.getcwd pathlib.Path.cwd")
def _working_folder(run: Execution, call: Call) -> Value:
    return Text(".")


@calls("os.path.dirname")
def _folder(run: Execution, call: Call) -> Value | None:
    return (path := call.arg(0)) and path_attribute(as_text(path), "parent")


@calls("glob.glob glob.iglob")
def _matching(run: Execution, call: Call) -> Value | None:
    if not (pattern := call.arg(0, "pathname")):
        return None
    return Seq([Text(as_text(pattern).text.replace("*", HOLE), holes=call.digest)], open=True)


@calls(".open")
def _open(run: Execution, call: Call) -> Value | None:
    return (path := call.arg(0)) and Opaque("open", digest_of(path), made=True, args=[path])


@calls("open.read")
def _read(run: Execution, call: Call) -> Value | None:
    match call.receiver:
        case Opaque(args=[path]):
            return settings.contents(run, path, call)
    return None


@calls(".get_template")
def _template(run: Execution, call: Call) -> Value | None:
    return (path := call.arg(0)) and settings.contents(run, path, call)
