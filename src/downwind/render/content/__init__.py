"""What a report says, in words and figures that each format lays out and escapes in its own way."""
