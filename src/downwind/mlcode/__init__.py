"""Finds ML models, and the data that they read, in source code. The code is parsed and never run.

An encoder or a scaler does not count as a model, and neither does anything in a test. A name such as `ab_test.py` does
not make a file a test. A notebook that repeats a script is the same model.

Training and scoring code are one model if they use the same name in a registry, or if one saves the file that the other
loads. A model takes that registry name, and otherwise the name of its asset, function, file, folder, saved file or
project, whichever first says more than `train` or `model`. Code whose table is a parameter is part of the models whose
settings fill that parameter. A model is the same as one in MLflow, DataHub or `downwind.toml` if it has that name, or
if that model's run recorded its script. The links of both are then kept.

Where the fit is inside a package that is not in the repository, downwind sees only a job that reads tables. `doctor`
lists such jobs. Give one as `code`, and all that it reads becomes the model's training data.

Traced. The reader follows data from a read to a fit or a prediction, through functions, classes, imports, settings
files, `.sql` files and files that one script hands to the next. The SQL goes to downwind's own analysis, so filters and
join keys count. The link is narrowed to columns only where the code proves the list, and "all but these" is such a
list. A table that fitting code reads is training data, and one that scoring code reads is inference data. An export
hands a file on too: `EXPORT DATA`, `UNLOAD`, `COPY` to a file or a stage, `bq extract`, or `bq query` with a redirect,
in Python, SQL, a dbt model's hook, a shell script, a Makefile or YAML.

Mentioned. Where the path cannot be followed, any known table that the job names in its strings, SQL, settings or DAG
may be an input. Such a link is at most medium, even to a deployed model; state `training_tables` to make it count. The
job is the model's code, what that imports, and the scripts that run it or may hand it data. A table that the model
writes is no mention, and neither is a common word such as `data` or `features`. Mentions count beside traced tables
too, where a package that is neither in the repository nor a known library, such as an in-house loader, supplies some
data.

Code often runs against another schema than the one in a dbt profile. So a name that fits no table in full is matched by
its last part, and the report then says that the model may read it.

A table that scoring code writes carries a cause on to whatever reads the predictions. Where the code does not name that
table, give it as `output_tables` under `[models.NAME]`.

Hidden folders are read, apart from those of tools, such as `.venv`. So are submodules that are checked out, at the
commit that each revision pins, and files that Git LFS has fetched. With no git, the folder that holds `downwind.toml`
or `dbt_project.yml` is read.

Files that git ignores, notebook outputs and links out of the repository are not read. These are gaps:

- Code that fits a model on a database table which nothing names is one gap on any real change. The gap gives the lines
  that link the model or ignore it. Data from an unknown package that is joined to a traced table counts as such a
  table.
- ML code that cannot be read is a gap if it names a table that the change reaches, or reads one that it does not name,
  or if a file of its job is edited. That holds for a script, a module that it imports, a script that calls it and one
  cell of a notebook. The syntax of Python 3.14 is read on any Python. A new script that keeps nothing and that nothing
  names is no such edit, and neither is a new function that the job never names.
- Code that is not there to read is a gap on any real change: a submodule that is not checked out, a script or notebook
  that Git LFS has not fetched, or an entry of `paths` that has no files. A submodule whose name says that it holds
  docs, a theme, tests, a dbt package or vendored code is no gap, unless `paths` names it.
- A model that a registry or the settings call deployed, and that is linked to no table, could depend on anything. While
  there is one, `impact` has a gap, and so does any review of a real change, any stall and any change of meaning on a
  table. Link the model or ignore it.
- A declared table, column or model that matches nothing is a gap.

A model that is linked to no table and is not known to be deployed gets only a note. It gets none if another version of
it is deployed.

After a quarter of the expressions that a run may take, a loop is followed once for all its items, and so narrows no
columns. All the runs of one script may take four times that limit together. Once eight functions that nothing
calls have run to the limit, each further one gets a tenth of it. Hand-offs go by file name, and one as
common as `train.csv` is sought only in the 150 nearest files.
"""

from downwind.mlcode.finding import find_models, start_search
from downwind.mlcode.records import Code, CodeModel, Read, Unread
from downwind.repository.sites import Site

__all__ = ["Code", "CodeModel", "Read", "Site", "Unread", "find_models", "start_search"]
