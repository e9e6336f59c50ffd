"""Records findings in the catalog as incidents, tags and documents, and takes them back when they are over.

A document is listed on its assets, and is kept out of DataHub's sidebar. Once it is unpublished, only its URN leads to
it. DataHub has no documents before release 1.4, so there the incident's description holds the finding, in up to 20 kB.

Each check has its own tag and types of incident:

- `review`. Tag: `downwind-pending-change`. Incident type: `DATA_SCHEMA` for a column or table that is added, dropped,
  renamed, retyped or moved; `FIELD` for a redefined column or description; otherwise `SQL`.
- `freshness`. Tag: `downwind-stale-data`. Incident type: `FRESHNESS`, `VOLUME` or `FIELD`, by rule.
- `drift`. Tag: `downwind-changed-definition`. Incident type: `CUSTOM`, as "Definition drift".

The incident's priority is the finding's severity. A waived finding is not written, and whatever was written for it
before is taken back. A model that is known only from the repository is named in the incident, but is not created in the
catalog. If the catalog lacks the table at the cause, the incident goes on the first assets downstream that it does
have.

A run that finds the same thing again only notes the time. A finding counts as changed when its severity, its models,
the tables at its cause or a review's SQL have changed. New wording, a growing lag and a harmless edit to a definition
do not count, so the incident goes on describing things as they were when it was found.

This is what a later run does in each case:

- The finding changed: The incident and the document are updated, and the tags follow the models. No asset is taken off
  the incident, because DataHub would then show it there as active for ever.
- The cause is gone, and this run checked its project, table or definition in full: The incident is resolved, and the
  tags and the document are taken back.
- The run has a gap there, checked only other models, or has an `--as-of` before the finding was first seen: Nothing is
  resolved or removed.
- The cause returns: The same incident is reopened.
- Two pull requests make the same change: Each has its own incident. Outside CI, a branch counts as a pull request.
- `review --closed` runs for a request that was abandoned: All its findings are taken back.
- `review --closed` runs for a request that was merged: High and critical incidents stay open, because the change is now
  live, and the lesser ones are taken back. End an open one with `findings resolve`. If you resolve it in DataHub, the
  next `review --write` of another change removes its tag and document.
- The request was closed, and no job ran: A scheduled `findings sweep` does what `--closed` would have done.
- A slow job ends after a later push, or after its request was abandoned: Nothing is written. downwind asks GitHub or
  GitLab to find this out, so the job needs the token that it uses for comments.
- A connector erased the tag: The tag is put back.

People's edits are respected:

- Assignees, the status message and the stage of an open incident are kept. So are a changed title or priority, notes in
  the description, and an edited document.
- An incident that a person resolved stays resolved until the finding changes, or ends and returns.
- Other tags are kept, as is a `downwind-` tag that a person applied. Other incidents are never touched.

Every write is conditional on the version that was read. When another writer gets there first, downwind reads and plans
again, up to 20 times.

The report is printed before anything is written. If the catalog refuses a write, that is listed on stderr, the other
writes go ahead, and an exit code of 0 or 3 becomes 2. The next run with `--write` completes whatever was refused or cut
short. downwind first stores a list of what it will write. If it cannot store that list, it writes nothing, because it
could not clean up afterwards.
"""

from downwind.publish.writeback.apply import WriteOutcome, write_back

__all__ = ["WriteOutcome", "write_back"]
