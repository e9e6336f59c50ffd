"""What does this pull request change, and what does that reach?"""

from downwind.checks.review.check import closed_review, explain_review, review, run_review
from downwind.checks.review.request import MeasureOptions, locate

__all__ = ["MeasureOptions", "closed_review", "explain_review", "locate", "review", "run_review"]
