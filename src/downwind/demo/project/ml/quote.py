"""Stands in for a saved model, so that the demo needs no ML library. The settings name both functions."""

from statistics import linear_regression


def fares(trips):
    return [3.5 + 1.85 * trip["distance"] for trip in trips]


def train(trips, paid):
    rate, start = linear_regression([trip["distance"] for trip in trips], paid)
    return lambda others: [start + rate * trip["distance"] for trip in others]
