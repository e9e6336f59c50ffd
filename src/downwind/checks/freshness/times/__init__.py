"""Time columns: which one dates a table's rows, and how far it is behind another."""
