"""The checks that keep findings, and that a waiver may name."""

CHECKS = ("drift", "freshness", "review")
