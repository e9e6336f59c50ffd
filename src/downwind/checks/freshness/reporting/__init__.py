"""Makes the report of the verdicts and the faults."""
