"""Python jobs and notebooks, as the tables that they write. The code is followed, and never run."""
