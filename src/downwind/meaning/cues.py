"""The wording that marks a passage as an example, a remark or a placeholder, and not a statement of meaning."""

import re
from typing import Literal

SentenceRole = Literal["statement", "formula", "example", "upkeep", "remark", "note"]


def _any(*alternatives: str) -> re.Pattern[str]:
    return re.compile("|".join(alternatives), re.IGNORECASE)


# What a heading or a label such as "Owner:" introduces. The first that matches decides.
_ROLES: dict[SentenceRole, re.Pattern[str]] = {
    "example": _any(
        r"\b(examples?|samples? (quer|sql|val|us)\w+|illustration|for instance)\b", r"^(e\.g|usage|how to)"
    ),
    "formula": _any(r"\b(sql|formula[es]?|calculations?|expression|logic|query|aggregations)\b"),
    "upkeep": _any(
        r"^(\w+ )?(owners?|stewards?|contacts?|maintainers?|author)$|^(owned by|team|questions)$",
        r"^(see( also)?|related( \w+)?|links?|references?|docs|documentation|more info\w*|further reading|faq)$",
        r"^(history|change ?log|last \w+ed|(review|approv)ed( \w+)?|updated|refresh\w*( \w+)?|version|todo)$",
        r"^(aka|also known as|synonyms?|tags?|dashboards?|targets?|goal|benchmark|used (by|in))$",
    ),
    "remark": _any(r"^(why( .*)?|purpose|background|context|rationale|interpretation|used for|use cases?|tips?)$"),
    "note": _any(r"^(please |important )?(notes?|n\.?b\.?|important|caveats?|warning|caution|update|sources?)$"),
    "statement": _any(r"^(business )?(definition|description|summary|overview|meaning|details|rules?|scope)$"),
}

_FOR_EXAMPLE = r"(?:e\.g\b\.?|eg\b|for example|for instance|such as|examples? (?:include|are|is))"
_RESUMES = r"\)|$|, (?:divided|that|which|who|is|are|in|per|for|over|but|less|net|not|\w+ed|\w+ing)\b"
_ENDS_LIST = r" (?:is|are) (?:\w+ )?(?:excluded|included|counted|left out)"
INLINE_EXAMPLE = _any(
    rf"\((?:{_FOR_EXAMPLE}|like |say |see |ex[.:])[^()]{{0,500}}\)",
    rf"\b{_FOR_EXAMPLE},?.{{0,500}}?(?={_RESUMES}|{_ENDS_LIST})",
    rf"(?<=, )like .{{0,500}}?(?=,|{_RESUMES})",
    r"https?://\S+",
)
OPENS_EXAMPLE = _any(
    rf"(?:{_FOR_EXAMPLE}|(?:\w+ )?example (?:to|of|query)|as an example|to illustrate"
    r"|suppose|imagine|say|so an?|so if|(?:if|with) \W?\d[\d,]* (?:out )?of (?:the )?\W?\d+)\b"
)

PLACEHOLDER = _any(
    r"\W*(tb[acd]|todo\b.{0,80}|n/?a|none|null|wip|draft|placeholder|coming soon|pending|unknown|to be \w+)\W*",
    r"\W*((no|insert|add|enter) (a )?)?(description|definition)( (here|to follow|pending|needed|yet|available))?\W*",
    r"\W*(needs? (a )?(description|definition)|not (yet )?(defined|documented)|lorem ipsum)\b.{0,80}",
    r"\W*",
)

_FIELD = r"(?:table|view|model|field|column|metric|measure|term|definition|figure|number|kpi|data)s?"
_NOTICE = _any(
    r"^\W*((to|will) be )?deprecat(ed|ing)|^\W*(please (\w+ )?(migrate|use|update|remove)|migrate to)\b",
    rf"^\W*(it|this( {_FIELD})?) ([\w ]{{1,40}} and )?(is|will) no longer (be )?(supported|maintained)\b",
    r"\b(is|was|will|been|be|being|now) (\w+ly )?deprecat",
    rf"\b(this|these) {_FIELD} (\w+ ){{0,3}}(will be|to be|has been|have been|was|were|is being) "
    r"(removed|dropped|deleted|retired|renamed|replaced|moved)\b",
)
# These hold even beside a word such as "included", since they say where the field is and not what is in it.
_ABOUT_THE_FIELD_ITSELF = _any(
    rf"^\W*(note\W+)?(it|this|(this|the) {_FIELD}) (is|will) (also |only |not |now )*(be )?"
    r"((?<=only )(created|built)|enabled|disabled|available|exist|present)\b",
    r"^\W*(it|this( \w+)?) is (also )?included in .{0,40}\b(report|pack|dashboard|review|scorecard)s?$",
    r"^\W*(included|enabled|disabled) by default\b",
)
_ABOUT_ANOTHER_MEANING = _any(r"^\W*(previously|formerly|historically|unlike|changed to|not to be|do not confuse)\b")
_ABOUT_UPKEEP = _any(
    r"^\W*(this|the) (definition|term|wording) (was|has been) (agreed|approved|signed off|reviewed|written)\b",
    r"^\W*(the|its) (old|former|previous) name\b|\b(edit|change|own)s? this (term|definition)\b",
    r"^\W*(approved|agreed|audited|certified|signed off|checked|verified) (by|with) .{1,80}\b(19|20)\d\d$",
    r"^\W*(since \w+,? )?(it|this|(the |this )?(data|figure|number|metric|history)s?) (is|are|was|ha(s|ve) been) "
    r"(audited|reported (dai|week|month|quarter|annual)ly|(kept|retained|stored) for|available (from|since))\b",
    r"^\W*in (\w+ )?(19|20)\d\d,? (it|this) (was|stood|rose|fell|peaked|reached|averaged)\b",
    r"^\W*(version|revision) [\d.]+$|\b(is|are) (considered )?(normal|typical|healthy|usual|good|common)$",
    r"^\W*(see|compare|ask|refer|read|talk|reach|contact (the|us|your|(?-i:[A-Z])\w*))\b",
    r"^\W*(for (more|details|questions)|questions)\b",
    r"^\W*(renamed|reviewed|last \w+ed|(also|sometimes) (known|called)|typical\w*|used (by|in|on))\b",
    r"\b(owned by|maintained by|readme|handbook|wiki|runbook|documentation|(our|the) (target|goal) is)\b",
    r"\b(refreshed|updated|published|reviewed) (daily|nightly|hourly|weekly|monthly|quarterly|every|each|by|on|at)\b",
    r"\b(in|on|from) the (\w+ ){0,3}dashboard|\bplease (ask|contact|allow|see|email)\b|\s#[a-z]|\w@\w",
)
_ABOUT_USE = _any(
    r"^\W*(use|useful|helps|used (to|for|as)|do not (use|compare)|(higher|lower) is|an? (high|low|ris|fall)\w*)\b",
    r"^\W*an? (value|score|ratio|rate|result) .{1,40} (means|indicates|suggests|signals)\b",
    r"^\W*(it|this|they|these)('s| \w+| \w+ \w+)? (used|designed|intended|meant) (to|for|by|in|as)\b",
    r"\b(shown|appears?|displayed|found) (on|in) the\b|\b(allows|enables|lets|helps) (us|you|teams|users)\b",
    r"\bif (enabled|configured)\b|\bvar(iable)? (is set|to)\b|\bnot (the same as|comparable)\b|^\W*access is\b",
    r"\b(please(?! note)|you (must|should|may|can|need|would)|if you('d| are)|let us know|should (not )?be used)\b",
    r"\b(replaced|superseded) (by|with) \W?\w+_|\bnow (called|named|known|lives|stored|available|comes from)\b",
)
_DECIDES_WHAT_COUNTS = _any(
    r"(?<!that )\b(is|are) (now |no longer |not |also )?"
    r"(excluded|included|counted|left out|ignored|deducted|treated as)\b",
    r"\b(now|no longer|does not) (exclud|includ|count)",
)

_MONTHS = "(jan|febr)uary|march|april|may|june|july|august|(septem|octo|novem|decem)ber"
# The day of a review or of a removal, and the number of a version, change all the time.
DATED = _any(rf"\b((19|20)\d\d|version|revision)\b|\b({_MONTHS}|[a-z]{{3}}\.) \d|^\d+(\.\d+)+$")
# A sentence that dates itself announces a change, whatever its verb.
TAKES_EFFECT = _any(
    r"^\W*(as of|as from|from|since|starting|effective|with effect|beginning|update)\W+(\w+ ){0,3}"
    rf"(20\d\d|q[1-4]|fy\d*|{_MONTHS})\b"
)
# A sentence that hedges or gives a reason explains the value, and lays down no rule.
EXPLAINS = _any(
    r"\b(may|might|can|could|should|usually|typically|often|sometimes|because|therefore|hence|as a result)\b",
    r"[,)] (as|since) (?!of|well)",
)
# What follows these says why, what it is not, or what else a table shows, and not which rows it has.
BY_THE_WAY = _any(
    r"\b(enriched|enhanced|(details|information|attributes|metrics) (about|on|regarding))\b",
    r"\b(so that|so as to|in order to|rather than|as opposed to)\b|, (not an?|so) ",
    r", (typically|usually|often|generally|i\.e|that is|in other words|meaning)\b",
)

_QUALIFIERS = r"^\W*(?:(?!(?:of|on|in|at|by|per|with|for|to|from|who|whose|where|that)\b)[\w'-]+ ){0,4}"
_THEN = r"(?:$|[,:(]| (?:\(|(?:of|for|that|which|when|on|at|in|from|the|an?|or|and|\w+ing|\w+ed)\b))"
# Such a sentence says what is stored, and names the things around it loosely. A measure names them exactly.
DESCRIBES_STORAGE = _any(
    rf"{_QUALIFIERS}(?:table|id|identifier|key|name|label|title|description|url|link|code|address|type|status){_THEN}",
    r"^\W*(?:(?:this|the) (?:table|view|model|column|field)|each (?:record|row)|contains|extracts|combines)\b",
)
GRAIN = _any(
    r"\bat (?:the|an?) (.{1,200}) (?:level|grain)\b",
    r"\bone (?:row|record) (?:per|for each) ([^(:]{1,200})",
    r"^each (?:row|record) (?:is|represents) (?:an?|one) ([a-z ]{1,40})(?=,|$)",
)


def role_of(label: str) -> SentenceRole | None:
    label = label.strip(" :")
    return next((role for role, cue in _ROLES.items() if len(label.split()) <= 4 and cue.search(label)), None)


def remark_kind(sentence: str, *, is_first: bool) -> Literal["upkeep", "remark"] | None:
    """`upkeep` is about the definition itself, its past or its care, and `remark` about the use of the value."""
    if _NOTICE.search(sentence):
        return "upkeep"
    if is_first:
        return None
    if _ABOUT_ANOTHER_MEANING.search(sentence) or _ABOUT_THE_FIELD_ITSELF.search(sentence):
        return "upkeep"
    if _DECIDES_WHAT_COUNTS.search(sentence):
        return None
    return "upkeep" if _ABOUT_UPKEEP.search(sentence) else "remark" if _ABOUT_USE.search(sentence) else None
