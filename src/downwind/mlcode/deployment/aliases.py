"""Which aliases and stages of a registry say that a version is live."""

from downwind.support.regexes import regex
from downwind.support.words import words_in

# An alias is only a convention, so one without such a word says nothing.
_LIVE = regex(
    r"active|canary|champ(ion)?|current|default|deploy(ed)?|live|online|prd|primary|prod(uction)?|released?"
    r"|serv(ed|ing)|stable"
)
# Beside one of these words, it means a version that is waiting, or has had its turn.
_NOT_LIVE = regex(
    r"archived?|backup|baseline|candidate|challenger|deprecated|dev|development|draft|experiment(al)?|latest|old"
    r"|preprod|prev|previous|qa|retired|rollback|sandbox|shadow|stag(e|ing)|test(ing)?|uat"
    r"|disabled|ex|failed|former|last|next|no|non|not|pending|pre|rc|ready|rejected|unvalidated"
)


def is_live(alias: str) -> bool:
    words = words_in(alias)
    return any(map(_LIVE.fullmatch, words)) and not any(map(_NOT_LIVE.fullmatch, words))
