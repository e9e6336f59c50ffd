"""Which dbt projects of a repository belong in a review.

    core/models/loans.sql        select id, fee from raw.loans
    finance/models/income.sql    select sum(fee) as income from {{ ref('core', 'loans') }}

If a pull request drops `fee`, `downwind review --base main` at the root reports that `core.loans.fee` is dropped and
that `finance.income` will not build. `downwind init` at the root sets that up, and `doctor`, `impact` and `catalog load
--dbt` read the projects together too.

- `review`. Compares: Every project below the folder. Names: `core.loans`, `finance.income`.
- `review core`. Compares: `core`, and the tables of other projects that its change reaches. Names: `loans`,
  `finance.income`.

Each project is rendered with its own profile, variables and packages. Two projects of one name go by their folders. In
the list of what to rebuild, a table is selected as `package:finance,income`, so each project can be given the whole
list.

- `ref('core', 'loans')`: By name and version. A model that is missing or not public stops the build.
- A local package: As a part of each project that installs it. Naming the package reviews those projects too.
- A source, or a name that is written out: By database, schema and table.

Where a project has no production target, its schema is not known. A source is then taken for its table if the source,
its database or its schema is named after that project, or if the schema ends in the model's custom schema. Any other
source with the table's name makes a gap when the table is affected.

It is also a gap if a table moves and a sibling's source does not, or if two projects come to build the same table. One
review reads one dialect, so a project on another kind of warehouse is left out with a note, and is a gap if it changed
too. A project that installs the package around it, such as `integration_tests`, is not followed. Cross-project `ref`
has not been run against the dbt platform, and projects in other repositories are not read.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

from downwind.project.readers.dbt import PROJECT_FILE
from downwind.project.readers.dbt.configuration.locating import NOT_OURS
from downwind.project.readers.dbt.configuration.packages import Package, local_packages, read_package
from downwind.repository.files import Files, Subfolder, UnreadableError, is_within


class Member(NamedTuple):
    """A project's files in each revision. `is_reviewed` is false for one that is only followed into."""

    label: str
    before: Files
    after: Files
    is_reviewed: bool


def project_folders(files: Files) -> list[str]:
    paths = (path.split("/") for path in files.under("") if path.endswith(PROJECT_FILE))
    return ["/".join(folders) for *folders, name in paths if name == PROJECT_FILE and NOT_OURS.isdisjoint(folders)]


def members_of(base: Files, head: Files, folders: Collection[str], place: str) -> list[Member]:
    """The projects in these folders, for a review of `place`. The one at `place` is first, then the reviewed.

    A local package is read as a part of each project that installs it, so it is no member unless it was asked for.
    Nor is a project that only tests the package around it.
    """
    old, new = _roots(base, folders), _roots(head, folders)
    moved = {root.name: folder for folder, root in old.items() if folder not in new}
    earlier = {folder: moved.get(root.name, folder) if folder not in old else folder for folder, root in new.items()}
    roots = new | {folder: root for folder, root in old.items() if folder not in earlier.values()}
    installs = {folder: set(map(root.files.shown, local_packages(root))) for folder, root in roots.items()}
    harnesses = {folder for folder, packages in installs.items() if any(is_within(folder, each) for each in packages)}
    packages = {each for folder in roots.keys() - harnesses for each in installs[folder]}
    kept = (roots.keys() - harnesses - packages) | (roots.keys() & {place})
    reviewed = {folder for folder in kept if is_within(folder, place) or place in installs[folder]}
    uses = Counter(roots[folder].name for folder in kept)
    return [
        Member(
            re.sub(r"\W", "_", roots[folder].name if uses[roots[folder].name] == 1 or not folder else folder),
            Subfolder(base, earlier.get(folder, folder)),
            Subfolder(head, folder),
            is_reviewed=folder in reviewed,
        )
        for folder in sorted(kept, key=lambda folder: (folder != place, folder not in reviewed, folder))
    ]


def _roots(files: Files, folders: Iterable[str]) -> dict[str, Package]:
    """One that cannot be read is left out, and so an edit to it is a gap."""
    found = {}
    for folder in folders:
        with suppress(UnreadableError):
            if root := read_package(Subfolder(files, folder)):
                found[folder] = root
    return found
