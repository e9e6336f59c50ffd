"""Whether an edit to a definition changed its meaning, decided by rules. Pure: no catalog, no clock, no model."""

from downwind.meaning.classify import Classification, classify_definition, classify_description, stated_formulas
from downwind.meaning.lexicon import things_in

__all__ = ["Classification", "classify_definition", "classify_description", "stated_formulas", "things_in"]
