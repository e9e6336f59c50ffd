"""The wording that marks a passage as an example, a remark or a placeholder, and not a statement of meaning."""

import re
from typing import Literal

Role = Literal["statement", "formula", "example", "remark", "note"]


def _any(*alternatives: str) -> re.Pattern[str]:
    return re.compile("|".join(alternatives), re.IGNORECASE)


# What a heading or a label such as "Owner:" introduces. The first that matches decides.
_ROLES: dict[Role, re.Pattern[str]] = {
    "example": _any(
        r"\b(examples?|samples? (quer|sql|val|us)\w+|illustration|for instance)\b", r"^(e\.g|usage|how to)"
    ),
    "formula": _any(r"\b(sql|formula[es]?|calculations?|expression|logic|query|aggregations)\b"),
    "remark": _any(
        r"^(\w+ )?(owners?|stewards?|contacts?|maintainers?|author)$|^(owned by|team|questions)$",
        r"^(see( also)?|related( \w+)?|links?|references?|docs|documentation|more info\w*|further reading|faq)$",
        r"^(history|change ?log|last \w+ed|(review|approv)ed( \w+)?|updated|refresh\w*( \w+)?|version|todo)$",
        r"^(aka|also known as|synonyms?|tags?|tips?|dashboards?|targets?|goal|benchmark|interpretation)$",
        r"^(why( .*)?|purpose|background|context|rationale|used (by|in|for)|use cases?)$",
    ),
    "note": _any(r"^(please |important )?(notes?|n\.?b\.?|important|caveats?|warning|caution|update|sources?)$"),
    "statement": _any(r"^(business )?(definition|description|summary|overview|meaning|details|rules?|scope)$"),
}

_FOR_EXAMPLE = r"(?:e\.g\b\.?|eg\b|for example|for instance|such as|examples? (?:include|are|is))"
_RESUMES = r"\)|$|, (?:divided|that|which|who|is|are|in|per|for|over|but|less|net|not|\w+ed|\w+ing)\b"
_ENDS_LIST = r" (?:is|are) (?:\w+ )?(?:excluded|included|counted|left out)"
INLINE_EXAMPLE = _any(
    rf"\((?:{_FOR_EXAMPLE}|like |say |see |ex[.:])[^()]{{0,500}}\)",
    rf"\b{_FOR_EXAMPLE},?.{{0,500}}?(?={_RESUMES}|{_ENDS_LIST})",
    r"https?://\S+",
)
OPENS_EXAMPLE = _any(rf"(?:{_FOR_EXAMPLE}|as an example|to illustrate|suppose|imagine|say|so an?|so if)\b")

PLACEHOLDER = _any(
    r"\W*(tb[acd]|todo\b.{0,80}|n/?a|none|null|wip|draft|placeholder|coming soon|pending|unknown|to be \w+)\W*",
    r"\W*((no|insert|add|enter) (a )?)?(description|definition)( (here|to follow|pending|needed|yet|available))?\W*",
    r"\W*",
)

_DEPRECATION = _any(r"^\W*deprecated", r"\b(is|was|been|be|now) deprecated")
_ABOUT_ANOTHER_MEANING = _any(r"^\W*(previously|formerly|historically|unlike|changed to|not to be|do not confuse)\b")
_ABOUT_UPKEEP_OR_USE = _any(
    r"^\W*(see|ask|refer|read|use|talk|reach|contact (the|us|your)|for (more|details|questions)|questions)\b",
    r"^\W*(renamed|reviewed|last \w+ed|(also|sometimes) (known|called)|useful|helps|used (to|for|by|in|as|on))\b",
    r"^\W*(typical\w*|do not (use|compare)|(higher|lower) is|an? (high|low|ris|fall)\w*)\b",
    r"^\W*an? (value|score|ratio|rate|result) .{1,40} (means|indicates|suggests|signals)\b",
    r"^\W*(it|this|they|these)('s| \w+| \w+ \w+)? (used|designed|intended|meant) (to|for|by|in|as)\b",
    r"\b(please|owned by|maintained by|readme|handbook|wiki|runbook|documentation|(our|the) (target|goal) is)\b",
    r"\b(refreshed|updated|published|reviewed) (daily|nightly|hourly|weekly|monthly|quarterly|every|each|by|on|at)\b",
    r"\b(shown|appears?|displayed|found) (on|in) the\b|\b(allows|enables|lets|helps) (us|you|teams|users)\b",
    r"\bif (enabled|configured)\b|\bvariable is set\b|\s#[a-z]|\w@\w",
)
_DECIDES_WHAT_COUNTS = _any(
    r"(?<!that )\b(is|are) (now |no longer |not |also )?(excluded|included|counted|left out|deducted|treated as)\b",
    r"\b(now|no longer) (exclud|includ|count)",
)


def role_of(label: str) -> Role | None:
    label = label.strip(" :")
    return next((role for role, cue in _ROLES.items() if len(label.split()) <= 4 and cue.search(label)), None)


def is_remark(sentence: str, *, is_first: bool) -> bool:
    """Whether it is about the definition, its past, its upkeep or its use, and not about what is counted."""
    if _DEPRECATION.search(sentence) or (not is_first and _ABOUT_ANOTHER_MEANING.search(sentence)):
        return True
    return not is_first and bool(_ABOUT_UPKEEP_OR_USE.search(sentence)) and not _DECIDES_WHAT_COUNTS.search(sentence)
