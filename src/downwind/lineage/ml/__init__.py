"""ML models: what each was trained on, what it reads when serving, and whether it is deployed.

A registry seldom states a model's tables, so links are inferred afresh in each run. A confidence ranks the kinds of
evidence, and is not a measured rate. `matching.py` has those for training data, `serving.py` those for serving,
`training.py` the columns that count, and `labels.py` the label.
"""

from downwind.lineage.ml.models import Model, Models

__all__ = ["Model", "Models"]
