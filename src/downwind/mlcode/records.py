"""What the reader of ML code finds. These records are plain data: they know nothing of a catalog."""

from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from downwind.repository.sites import Site

Role = Literal["training", "serving"]


class ColumnRoles(Struct, frozen=True):
    """The columns from which a fit's label and its features are made, row by row. Filters and keys are neither.

    With `all_but`, every other column is a feature too.
    """

    label: tuple[str, ...]
    features: tuple[str, ...]
    all_but: tuple[str, ...] | None = None


class RowFilter(Struct, frozen=True, order=True):
    """A column, or with `*` any, by which a fit's rows are chosen or weighted. It may count `only_if_null`."""

    column: str
    only_if_null: bool = False


class Read(Struct, frozen=True, omit_defaults=True):
    """Data that was traced from where it is read to a fit or a prediction. It has a `table` or a `query`.

    Leading parts of a table's name that the code leaves open are dropped, in a query too, where any other open value
    is a placeholder. A dbt `ref` gives the model's name, and a `source` gives `source.table`.

    The remaining fields speak of the columns of the table, or of the query's result. The values of `columns` reach the
    model, as features, labels, filters or keys; None means every column but those `excluded`. The job fails without a
    column that is `named`, whether or not its values matter, unless the read is one that the code no longer makes.
    It `takes_new` columns if the code only says which to leave out, so that one added to the table becomes a feature.

    The code takes the slices in `places` of the columns, whatever they are called. It `needs_column_order` if it hands
    them to a saved model as they come, and `needs_row_order` if it takes a lag, say, of rows that it has not sorted.
    It `renames_all` columns if it gives them new names, as in lower case, before it asks for any.
    """

    role: Role
    site: Site
    table: str | None = None
    query: str | None = None
    dialect: str | None = None
    columns: tuple[str, ...] | None = None
    excluded: tuple[str, ...] = ()
    named: dict[str, Site] = field(default_factory=dict)
    is_current: bool = True
    takes_new: bool = False
    places: tuple[tuple[int | None, int | None], ...] = ()
    needs_column_order: bool = False
    needs_row_order: bool = False
    renames_all: bool = False
    roles: ColumnRoles | None = None


SCORING_JOB = "a scoring job"


class Use(Struct, frozen=True):
    """Evidence that a model is deployed. `by` follows the words "deployed as", as `alias champion` does."""

    by: str
    site: Site

    def __str__(self) -> str:
        return f"{self.by} at {self.site}"


class CodeModel(Struct, frozen=True, omit_defaults=True):
    """One ML model. `site` is where it is fitted or, if the code only scores with it, where it predicts.

    `registered` is true when `name` is the one that the code gives it in a registry. `files` hold the code that fits or
    scores it, the scripts that start that code, and the SQL and settings that it opens. `node` is the dbt model or SQL
    table that it is, if any. `outputs` are the tables that its predictions are written to. `unnamed` are the reads from
    a database that feed it and whose table the code leaves open. It `is_partial` if an unknown package may bring in
    more. `digest` changes when what feeds the fit does, apart from the SQL in `reads`, and `scoring_digest` when what
    feeds its predictions does, or a threshold on them, or what is made of them on the way to a table.
    `artifacts` are the files that it is saved to or loaded from, where the code spells out their paths. Each starts at
    the repository's root if such a file is there, and is otherwise as the code has it.
    `elsewhere` are places like `site` in other files, and `scored_at` those where a model that is fitted predicts.
    `scripts` are the files whose runs get to any of them, and `owners` those that `CODEOWNERS` gives for them.

    `mentions` has whatever could be a table's name in the job's strings, SQL and configuration, in lower case. It is
    empty when `reads` are known to be all. Code holds passwords, so only a name that fits a known table may be shown.
    """

    name: str
    site: Site
    fits: bool = True
    registered: bool = False
    files: tuple[str, ...] = ()
    node: str | None = None
    reads: tuple[Read, ...] = ()
    label: str | None = None
    outputs: dict[str, Site] = field(default_factory=dict)
    unnamed: tuple[Site, ...] = ()
    digest: str = ""
    mentions: dict[str, Site] = field(default_factory=dict)
    is_partial: bool = False
    scoring_digest: str = ""
    paths: tuple[Read, ...] = ()  # of the files that it reads, which count only where a job writes them
    handed_over: tuple[str, ...] = ()  # the paths of those whose writers are traced as a part of its code
    artifacts: tuple[str, ...] = ()
    # For each fit and each prediction, a digest of the steps that make each feature, and under `*` any other.
    prepared: tuple[tuple[Role, dict[str, str]], ...] = ()
    elsewhere: tuple[Site, ...] = ()
    scored_at: tuple[Site, ...] = ()
    scripts: tuple[str, ...] = ()
    uses: tuple[Use, ...] = ()
    settings: tuple[str, ...] = ()  # the widgets and variables that its runs ask for, in that order
    owners: tuple[str, ...] = ()
    filters: tuple[RowFilter, ...] = ()

    @property
    def sites(self) -> tuple[Site, ...]:
        return self.site, *self.elsewhere, *self.scored_at

    def combined(self, other: "CodeModel") -> "CodeModel":
        """With the code that fits or scores the same model somewhere else."""
        theirs = tuple(site for site in (other.site, *other.elsewhere) if site != self.site)
        return replace(
            self,
            fits=self.fits or other.fits,
            files=tuple(dict.fromkeys(self.files + other.files)),
            reads=self.reads + other.reads,
            paths=self.paths + other.paths,
            handed_over=self.handed_over + other.handed_over,
            outputs=other.outputs | self.outputs,
            unnamed=self.unnamed + other.unnamed,
            digest=self.digest + other.digest,
            prepared=self.prepared + other.prepared,
            mentions=other.mentions | self.mentions,
            scoring_digest=self.scoring_digest + other.scoring_digest,
            artifacts=tuple(dict.fromkeys(self.artifacts + other.artifacts)),
            elsewhere=tuple(dict.fromkeys(self.elsewhere + (theirs if other.fits == self.fits else ()))),
            scored_at=tuple(
                dict.fromkeys(self.scored_at + other.scored_at + (() if other.fits == self.fits else theirs))
            ),
            scripts=tuple(dict.fromkeys(self.scripts + other.scripts)),
            settings=self.settings + other.settings,
            uses=tuple(dict.fromkeys(self.uses + other.uses)),
            owners=tuple(dict.fromkeys(self.owners + other.owners)),
            filters=tuple(dict.fromkeys(self.filters + other.filters)),
        )


class Unread(Struct, frozen=True, omit_defaults=True):
    """A file or folder that may be ML code and could not be read. `reason` finishes a sentence about it.

    `mentions` are as a model's, or None if it could read any table. `files` are the others of its job.
    """

    path: str
    reason: str
    mentions: dict[str, Site] | None = None
    hint: str = ""
    files: tuple[str, ...] = ()


class Code(Struct, frozen=True):
    """All that was found in one revision. The models have distinct names."""

    models: tuple[CodeModel, ...] = ()
    unread: tuple[Unread, ...] = ()
