"""AWS Glue's dynamic frames: where they are read from and written to, and the transforms that set their fields."""

from contextlib import suppress
from dataclasses import dataclass, replace

from downwind.python.effects import rows
from downwind.python.events import Mode
from downwind.python.execution import Execution
from downwind.python.plans import steps, terms
from downwind.python.plans.plan import Api, Plan
from downwind.python.plans.scope import InexactError
from downwind.python.registry import exports, packages, translations
from downwind.python.translations.columns import flattened, named
from downwind.python.translations.containers import strings
from downwind.python.translations.frames import adopted, required, settled
from downwind.python.translations.readers import Options
from downwind.python.values.basic import (
    Call,
    Const,
    Map,
    Opaque,
    Seq,
    Text,
    Value,
    concatenated,
    digest_of,
    keywords_of,
    opaque,
)
from downwind.python.values.frames import Frame
from downwind.python.values.planned import plan_of, planned

packages.add("awsglue")

# Each class does what a method does. Those with none are opaque.
_TRANSFORMS = {
    "ApplyMapping": "apply_mapping",
    "DropFields": "drop_fields",
    "RenameField": "rename_field",
    "SelectFields": "select_fields",
    **{name: name.lower() for name in ("Filter", "Join", "Map", "Relationalize", "Spigot", "Unbox")},
    **{name: name for name in ("DropNullFields", "ResolveChoice", "SelectFromCollection", "SplitFields", "SplitRows")},
}
exports["awsglue.transforms"] = list(_TRANSFORMS)

_NO_BEARING = ("transformation_ctx", "info", "redshift_tmp_dir", "name")
_SAME_ROWS = ("coalesce", "repartition", "printSchema", "show")
_NAMING = ("database", "table_name", "name_space", "path", "paths", "dbtable")


@dataclass(eq=False)
class Dynamic(Value):
    frame: Frame

    def parts(self) -> list[Value]:
        return [self.frame]


class Sink(Options):
    pass


class _Bookmarks:
    """Once a source has one, each run reads only what is new, provided that the job commits."""

    are_kept = False


def _spellings(kinds: str) -> str:
    """Such as `create_dynamic_frame.from_catalog` and `create_dynamic_frame_from_catalog`."""
    ways = ("from_catalog", "from_options", "from_jdbc_conf")
    return " ".join(f".{kind}{mark}{way}" for kind in kinds.split() for mark in "._" for way in ways)


def _options(call: Call, start: int = 0) -> Options:
    """All that a source or a sink is given, with its dicts of options spread out."""
    if call.name.endswith("from_catalog"):
        parameters = "database table_name redshift_tmp_dir transformation_ctx push_down_predicate additional_options"
    elif call.name.endswith("from_jdbc_conf"):
        parameters = "catalog_connection connection_options redshift_tmp_dir transformation_ctx"
    else:
        parameters = "connection_type connection_options format format_options transformation_ctx"
    options: dict[str, Value] = {}
    for key, value in call.by_keyword(parameters, start).kwargs.items():
        is_spread = key.endswith("options") and isinstance(value, Map) and not value.open
        options |= keywords_of(value) if is_spread else {key: value}
    return Options(options={key.lower(): value for key, value in options.items()})


def _places(given: Options) -> tuple[list[Value], bool]:
    """One table or some paths, and whether they are paths."""
    database, table = given.first_of("database", "name_space"), given.first_of("table_name")
    if database and table:
        return [concatenated([database, Text("."), table])], False
    if table := given.first_of("dbtable"):
        return [table], False
    return flattened([given.first_of("paths", "path") or opaque(given)]) or [opaque(given)], True


@translations(_spellings("create_dynamic_frame create_data_frame"))
def _read(run: Execution, call: Call) -> Value:
    given = _options(call)
    places, is_path = _places(given)
    bearing = given.bearing(*_NAMING, *_NO_BEARING[1:])  # a source's context names its bookmark
    run.state(_Bookmarks).are_kept |= "transformation_ctx" in bearing
    unknown = digest_of(Map(bearing)) if bearing else ""
    plan, *others = (plan_of(rows.scan(run, each, call.site, is_path, Api.SPARK, unknown)) for each in places)
    for other in others:
        plan = steps.combine(plan, "union all by name", other)
    frame = planned(plan, call.site)
    return frame if "create_data_frame" in call.path else Dynamic(frame)


@translations(_spellings("write_dynamic_frame write_data_frame"))
def _write(run: Execution, call: Call) -> Value | None:
    given = _options(call, start=1)
    if data := call.arg(0, "frame"):
        _store(run, call, data, Options(options={key: it for key, it in given.options.items() if key != "frame"}))
    return data


@translations(".purge_table .purge_s3_path")
def _purge(run: Execution, call: Call) -> Value:
    is_path = call.name == "purge_s3_path"
    place = call.arg(0, "s3_path") if is_path else _places(_options(replace(call, path=".from_catalog")))[0][0]
    purged = steps.where(
        plan_of(rows.scan(run, place or Opaque(), call.site, is_path, Api.SPARK)), terms.opaque("purge", call.digest)
    )
    rows.write(run, place, call.site, planned(purged, call.site), Mode.MERGE, is_path)
    return Const(None)


@translations(".getSink")
def _sink(run: Execution, call: Call) -> Value:
    return Sink(options=_options(call).options)


@translations(".*", on=Sink)
def _sink_method(run: Execution, call: Call) -> Value:
    sink = call.receiver
    assert isinstance(sink, Sink)
    if call.name in ("writeFrame", "writeDataFrame", "write"):
        _store(run, call, call.arg(0, "dynamic_frame") or Opaque(), sink)
    elif call.name == "setCatalogInfo":
        names = {"database": call.arg(0, "catalogDatabase"), "table_name": call.arg(1, "catalogTableName")}
        sink.with_options(run, replace(call, args=[], kwargs={key: it for key, it in names.items() if it}))
    else:
        sink.with_options(run, call)
    return Const(None)


def _store(run: Execution, call: Call, data: Value, given: Options) -> None:
    """Glue only ever adds files or rows. A sink that keeps the catalog up to date fills a table and its path."""
    places, is_path = _places(given)
    bearing = given.bearing(*_NAMING, *_NO_BEARING, "partitionkeys", "format", "setformat")
    settings = {key: digest_of(value) for key, value in bearing.items()}
    paths = [path] if not is_path and (path := given.first_of("path")) else []
    frame, is_pending = _frame(run, call, data), run.state(_Bookmarks).are_kept
    for place in (*places, *paths):
        rows.write(
            run, place, call.site, frame, Mode.APPEND, is_path or place in paths, settings, is_pending=is_pending
        )


def _frame(run: Execution, call: Call, value: Value) -> Frame:
    if isinstance(value, Dynamic):
        return value.frame
    return adopted(run, value if isinstance(value, Frame | Opaque) else opaque(value), call.site)


@translations("awsglue.*.DynamicFrame.fromDF")
def _from_frame(run: Execution, call: Call) -> Value:
    return Dynamic(_frame(run, call, call.arg(0, "dataframe") or Opaque()))


@translations("awsglue.transforms.*.apply")
def _transform(run: Execution, call: Call) -> Value | None:
    kind = call.path.split(".")[-2]
    if not (data := call.arg(0, "frame", "frame1", "dfc")):
        return None
    others = {key: value for key, value in call.kwargs.items() if key not in ("frame", "frame1", "dfc")}
    receiver = Dynamic(_frame(run, call, data))
    return _method(
        run, replace(call, path=f".{_TRANSFORMS.get(kind, kind)}", receiver=receiver, args=call.args[1:], kwargs=others)
    )


@translations(".*", on=Dynamic)
def _method(run: Execution, call: Call) -> Value:
    dynamic = call.receiver
    assert isinstance(dynamic, Dynamic)
    call = replace(call, kwargs={key: value for key, value in call.kwargs.items() if key not in _NO_BEARING})
    if call.name in _SAME_ROWS:
        return dynamic
    if call.name == "toDF" and not call.given:
        return dynamic.frame
    if call.name == "write":
        _store(run, call, dynamic, _options(call))
        return Const(None)
    plan = settled(dynamic.frame, call.site)
    with suppress(InexactError):
        return Dynamic(planned(_step(call, plan), call.site))
    digest, used = run.meaning(Seq(call.args), Map(call.kwargs))
    others = [plan_of(each, plan.dialect) for each in used]
    frame = planned(steps.unknown([plan, *others], call.name, digest), call.site)
    return frame if call.name in ("toDF", "count", "schema", "errorsCount") else Dynamic(frame)


def _step(call: Call, plan: Plan) -> Plan:
    if call.name == "apply_mapping" and len(call.given) == 1 and isinstance(mappings := call.given[0], Seq):
        return steps.select(plan, [] if mappings.open else [*map(_mapped, mappings.items)])
    if call.name in ("select_fields", "drop_fields") and len(call.given) == 1:
        names = _fields(call.given[0])
        return steps.drop(plan, names) if call.name == "drop_fields" else steps.select(plan, [*map(named, names)])
    if call.name == "rename_field":
        old, new = call.arg(0, "oldName", "old_name"), call.arg(1, "newName", "new_name")
        return steps.rename(plan, _fields(old)[0], _fields(new)[0])
    raise InexactError


def _fields(value: Value | None) -> list[str]:
    """A dot would lead into a struct."""
    names = list(required(strings(value)))
    if not names or any("." in name for name in names):
        raise InexactError
    return names


def _mapped(mapping: Value) -> terms.Term:
    """A field whose type is not the one stated gives NULL, so a plain cast would say too much."""
    match strings(mapping):
        case [source, *kinds, target, kind] if len(kinds) < 2 and "." not in target:
            return terms.opaque("mapped", " ".join([*kinds, kind]).lower(), named(source)).named(target)
    raise InexactError
