"""Which fits and predictions in Python code are of one model, and what that model is called."""
