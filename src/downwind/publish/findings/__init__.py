"""The findings that `--write` has recorded: reading them, resolving one, and clearing those of closed requests.

`resolve` resolves the incident as a person would in DataHub, and takes back the tags and the document. If a later run
still finds the cause, it fails as before and puts the tags and the document back. To accept a finding, waive it.

The latest 100 resolved findings of each check are kept in full. Older ones are read from their incidents, so they have
no `last_seen`, and their origin shows only in the title.
"""
