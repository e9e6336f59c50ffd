"""What does this pull request change, and what does that reach?"""

from downwind.checks.review.check import closed_review, review
from downwind.checks.review.locating import locate

__all__ = ["closed_review", "locate", "review"]
