"""What a change to SQL means: `parse`, `bind` into a `form`, and `compare`. It reads no file."""
