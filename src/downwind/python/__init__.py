"""Follows Python without running it, and tells what it would read, write, fit and predict.

`tracing` chooses where to start, and `interpreter` follows the statements on the `values` that it can know. A call that
leaves the repository goes to `libraries`, which are made of `effects`. What comes out is `events`.
"""
