"""Other tools' files and servers, read as DataHub aspects."""
