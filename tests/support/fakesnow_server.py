"""Snowflake's API, answered by fakesnow on DuckDB. It runs in the environment of the emulators, and prints its port."""

import socket
from importlib import import_module

import pyarrow
import uvicorn
from fakesnow import arrow

api = import_module("fakesnow.server")  # as an attribute of the package, that is a function
connect, as_struct = api.shared_fs.connect, arrow.timestamp_to_sf_struct


class Response(api.JSONResponse):
    def __init__(self, content, status_code=200):
        if "token" in (content.get("data") or {}):  # since 5.0, the connector wants more of a login
            content["data"] |= {"masterToken": "unused", "sessionId": 1}
            content["data"] |= {"validityInSeconds": 3600, "masterValidityInSeconds": 3600}
        super().__init__(content)  # after a status of 500, the connector would try again without end


def connect_without_settings(*place, **options):
    """fakesnow refuses a session's settings. Its zone is UTC already."""
    return connect(*place, **options | {"nop_regexes": ["ALTER SESSION"]})


def as_nullable_struct(times):
    """fakesnow puts a NULL into the fields, which may hold none."""
    times = times.combine_chunks()
    struct = as_struct(times.fill_null(0))
    return pyarrow.StructArray.from_arrays(struct.flatten(), fields=list(struct.type), mask=times.is_null())


if __name__ == "__main__":
    arrow.timestamp_to_sf_struct = as_nullable_struct
    api.JSONResponse, api.shared_fs.connect = Response, connect_without_settings
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(api.app, access_log=False)).run([listener])
