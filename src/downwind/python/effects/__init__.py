"""What calls do to frames, tables, files and models, whichever library makes them."""
