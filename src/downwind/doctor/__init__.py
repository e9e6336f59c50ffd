"""Says what downwind can see: which connections work, and how each model is linked."""

from downwind.doctor.examination import Diagnosis, examine
from downwind.doctor.text import as_text

__all__ = ["Diagnosis", "as_text", "examine"]
