"""SQLMesh projects, read from their files. SQLMesh itself is not needed, and none of their Python is run."""
