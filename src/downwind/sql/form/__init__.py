"""The canonical form of a query, and the laws that give equal queries one form."""
