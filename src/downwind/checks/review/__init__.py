"""What does this pull request change, and what does that reach?"""

from downwind.checks.review.check import closed_review, review, run_review
from downwind.checks.review.request import locate

__all__ = ["closed_review", "locate", "review", "run_review"]
