"""ML models: what each was trained on, what it reads when serving, and whether it is deployed."""

from downwind.lineage.ml.models import Model, Models

__all__ = ["Model", "Models"]
