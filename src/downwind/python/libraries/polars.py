"""Polars, apart from the methods that other frames have too."""

from downwind.python.effects import columns, storage
from downwind.python.registry import calls, packages
from downwind.python.syntax import words
from downwind.python.values.frames import Frame

packages.add("polars")

_FUNCTIONS = columns.OF_MANY_COLUMNS | words("all count exclude len lit max mean min nth sum when")
_FORMATS = words("csv delta excel ipc json parquet")

calls.add(columns.expression, " ".join(f"polars.*.{name}" for name in _FUNCTIONS))
calls.add(columns.converted, ".from_pandas")
calls.add(storage.run_query, ".read_database .read_database_uri")
calls.add(storage.write_table, ".write_database", on=Frame)
calls.add(storage.read_file, ".read_ipc .read_delta " + " ".join(f".scan_{kind}" for kind in _FORMATS))
calls.add(storage.write_file, " ".join(f".write_{kind} .sink_{kind}" for kind in _FORMATS), on=Frame)
