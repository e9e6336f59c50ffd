"""BigQuery's API for queries, answered by ZetaSQL, which is Google's engine for its SQL.

It runs in the environment of the emulators, and prints its URL. Besides queries it takes CREATE TABLE ... AS.
"""

import base64
import ctypes
import re
import sys
import threading
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import wasmtime
from zetasql.core import wasm_client
from zetasql.core.exceptions import ServerError
from zetasql.types import LanguageOptions
from zetasql.wasi import get_wasm_path
from zetasql.wasi._pb2.zetasql.local_service import local_service_pb2 as service
from zetasql.wasi._pb2.zetasql.public import options_pb2, type_pb2

from tests.support.http import Reply, serve

TABLE = re.compile(r"(?:`?shop`?\.)?`?(s\d+)`?\.(?:`([^`]+)`|(\w+))")
CREATE = re.compile(r"create table `(\w+)`\.`([^`]+)` as (.*)", re.DOTALL)
TYPE_NAMES = {"INT64": "INTEGER", "DOUBLE": "FLOAT", "BOOL": "BOOLEAN", "STRUCT": "RECORD"}


class CachingConfig(wasmtime.Config):
    """The engine is WebAssembly, which takes a minute to compile."""

    def __init__(self):
        super().__init__()
        settings = Path(sys.prefix, "wasmtime.toml")
        settings.write_text(f"[cache]\ndirectory = '{Path(sys.prefix, 'compiled')}'\n")
        self.cache = str(settings)


class Engine(wasm_client.WasmClient):
    """Its own two methods copy a byte at a time."""

    def write_bytes(self, start, data):
        ctypes.memmove(ctypes.addressof(self.memory.data_ptr().contents) + start, data, len(data))

    def read_bytes(self, start, size):
        return bytes(self.memory.data_ptr()[start : start + size])


class BigQuery:
    def __init__(self):
        wasm_client.Config = CachingConfig
        self._engine, self._one_at_a_time, self._tables = Engine(get_wasm_path()), threading.Lock(), {}
        self._language = LanguageOptions.maximum_features().to_proto()
        self._language.product_mode = options_pb2.PRODUCT_EXTERNAL

    def answer(self, request):
        job = {"jobReference": {"projectId": "shop", "jobId": "job"}}
        if request.path.endswith("/jobs"):  # a dry run
            done = {"status": {"state": "DONE"}, "statistics": {"query": {"totalBytesProcessed": "0"}}}
            return Reply(request.json | job | done)
        try:
            with self._one_at_a_time:
                columns, rows = self._run(request.json["query"])
        except (ServerError, ValueError) as error:
            problem = {"reason": "invalidQuery", "message": str(error)}
            return Reply({"error": problem | {"code": 400, "errors": [problem]}}, 400)
        cells = [{"f": [_cell(v, c.type) for v, c in zip(row.cell, columns, strict=True)]} for row in rows]
        schema = {"fields": [_field(column.name, column.type) for column in columns]}
        return Reply(job | {"jobComplete": True, "schema": schema, "rows": cells, "totalRows": str(len(rows))})

    def _run(self, sql):
        if created := CREATE.fullmatch(sql):
            self._tables[created[1], created[2]] = self._evaluate(created[3])
            return [], []
        if re.search(r"\(\s*WITH RECURSIVE", sql, re.IGNORECASE):  # ZetaSQL itself would take it
            raise ValueError("WITH RECURSIVE is only allowed at the top level of the SELECT")
        return self._evaluate(sql)

    def _evaluate(self, sql):
        """The catalog is flat, and has just the tables that the query names, in their exact letter case."""
        request = service.EvaluateQueryRequest(sql=TABLE.sub(lambda name: f"`{name[2] or name[3]}`", sql))
        named = {(dataset, quoted or bare) for dataset, quoted, bare in TABLE.findall(sql)}
        request.options.language_options.CopyFrom(self._language)
        request.options.default_timezone = "UTC"
        request.simple_catalog.builtin_function_options.language_options.CopyFrom(self._language)
        for (dataset, name), (columns, rows) in self._tables.items():
            if (dataset, name) in named:
                table = request.simple_catalog.table.add(name=name)
                for column in columns:
                    table.column.add(name=column.name, type=column.type)
                request.table_content[name].table_data.row.extend(rows)
        found = self._engine.call_grpc_func("ZetaSqlLocalService_EvaluateQuery", request, service.EvaluateQueryResponse)
        return list(found.prepared.columns), list(found.content.table_data.row)


def _kind(of):
    return type_pb2.TypeKind.Name(of.type_kind).removeprefix("TYPE_")


def _field(name, of):
    if _kind(of) == "ARRAY":
        return _field(name, of.array_type.element_type) | {"mode": "REPEATED"}
    inner = [_field(field.field_name, field.field_type) for field in of.struct_type.field]
    return {"name": name, "type": TYPE_NAMES.get(_kind(of), _kind(of)), "mode": "NULLABLE", "fields": inner}


def _cell(value, of):
    """As the REST API writes it, in which a NULL array is an empty one."""
    if _kind(of) == "ARRAY":
        return {"v": [_cell(each, of.array_type.element_type) for each in value.array_value.element]}
    if not (member := value.WhichOneof("value")):
        return {"v": None}
    held = getattr(value, member)
    if _kind(of) == "STRUCT":
        fields = zip(held.field, of.struct_type.field, strict=True)
        return {"v": {"f": [_cell(each, field.field_type) for each, field in fields]}}
    return {"v": str(_WRITERS.get(_kind(of), str)(held))}


def _unpacked(bits, *widths):
    """The fields of a civil time, highest first."""
    return [bits >> sum(widths[at + 1 :]) & (1 << width) - 1 for at, width in enumerate(widths)]


_WRITERS = {
    "BOOL": lambda held: str(held).lower(),
    "BYTES": lambda held: base64.b64encode(held).decode(),
    "NUMERIC": lambda held: Decimal(int.from_bytes(held, "little", signed=True)).scaleb(-9),
    "DATE": lambda held: date(1970, 1, 1) + timedelta(held),
    "TIMESTAMP": lambda held: held.ToMicroseconds(),
    "DATETIME": lambda held: datetime(
        *_unpacked(held.bit_field_datetime_seconds, 14, 4, 5, 5, 6, 6), held.nanos // 1000
    ).isoformat(),
    "TIME": lambda held: "{:02}:{:02}:{:02}".format(*_unpacked(held >> 30, 5, 6, 6)),
}

if __name__ == "__main__":
    with serve(BigQuery().answer) as url:
        print(url, flush=True)
        sys.stdin.read()
