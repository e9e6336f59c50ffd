"""The descriptions and metrics of a dbt project, with their history from git."""

from downwind.checks.drift.checkout.judging import DbtCheckout

__all__ = ["DbtCheckout"]
