"""What a job does to its frames, as SQL: `terms` are expressions, a `plan` is one SELECT, and `steps` make plans.

Nothing here knows Python's values or any library. What SQL cannot say is an opaque function of what it may depend on.
"""
