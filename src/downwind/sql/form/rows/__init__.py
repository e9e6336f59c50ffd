"""The laws of sets of rows: joins, groupings, unions and keys."""
