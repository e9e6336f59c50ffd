"""Two revisions in canonical form: what differs, why, and which tables that reaches."""
