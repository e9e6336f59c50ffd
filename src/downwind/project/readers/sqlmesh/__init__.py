"""SQLMesh projects, read from their files. SQLMesh itself is not needed, and none of their Python is run."""

FILE_NAMES = ("config.yaml", "config.yml", "config.py", "sqlmesh.yaml", "sqlmesh.yml")
MARK = "model_defaults"  # SQLMesh refuses settings without it
