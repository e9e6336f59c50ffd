"""What a change to SQL means. Pure: it reads no file and renders no template."""

from downwind.sql.analysis import analyse
from downwind.sql.tracing import Tracer, trace, trace_table

__all__ = ["Tracer", "analyse", "trace", "trace_table"]
