"""Finds ML models, and the data that they read, in source code. The code is parsed and never run."""

from downwind.mlcode.finding import find_models, start_search
from downwind.mlcode.records import Code, CodeModel, Read, Unread
from downwind.repository.sites import Site

__all__ = ["Code", "CodeModel", "Read", "Site", "Unread", "find_models", "start_search"]
