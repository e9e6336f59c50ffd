"""Records findings in the catalog as incidents, tags and documents, and takes them back when they are over."""

from downwind.publish.writeback.apply import WriteOutcome, write_back

__all__ = ["WriteOutcome", "write_back"]
