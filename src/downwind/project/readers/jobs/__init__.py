"""Python jobs and notebooks, as the tables that they write. The code is followed, and never run.

The files of a job are its own, those that it imports or runs at any remove, and the settings and SQL that it names. An
edit to its Python counts only if a write uses the edited function or method, at any remove, or the code runs on import.
In a class with a base, any method may be used. A path is known by the folders that the code states, less its partitions
and its extension, as in `gold/orders`. A folder such as `dataset=orders` is no partition. A table that a script only
declares, and a job fills under the same name, is one table.

A job that was not followed and only saves files, as most R scripts do, is a gap only if SQL or a job that writes tables
names one of those files, if it may save to a lake in a repository with SQL, or if there is a catalog. A model that may
read one gets `ml-code-changed`. Otherwise the edit is `files-changed`. Where the code hides a file's name, it may be
any that its project reads and nothing else saves.

A UDF changes its column whenever its body changes, or a function or a setting that it uses. A widget or a variable of
the environment counts as its default, until it is renamed or removed: then what it feeds may change. `fillna` also
fills NaN and skips a column of another type, so it equals `coalesce` only where the code shows integers or strings.

The translations are tested against PySpark, and against Snowpark's local testing mode with our SQL run on DuckDB.
Snowflake itself, Delta's merges, the Feature Engineering client and declarative pipelines have never been run beside
them.

If a folder of scripts is named, the jobs outside it are left out, and a note lists their files.
"""
