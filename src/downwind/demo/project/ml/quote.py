"""Quotes a fare as the deployed model does. The settings name it as `predict`, so `review --measure` runs it."""


def fares(trips):
    return [3.5 + 1.85 * trip["distance"] for trip in trips]
