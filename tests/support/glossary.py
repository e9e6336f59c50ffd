"""A glossary term that a dashboard inherits, and the edits that it can be given."""

from downwind.catalog import Proposal
from tests.support.catalogs import Builder

TERM = "urn:li:glossaryTerm:order_total"
ORIGINAL = "The sum of all items in an order, including tax and shipping."
REDEFINED = "The sum of all items in an order, excluding tax and shipping."


def defined(definition):
    info = {"name": "Order Total", "definition": definition, "termSource": "INTERNAL"}
    return Proposal(TERM, "glossaryTermInfo", info)


def glossary():
    build = Builder()
    build.proposals.append(defined(ORIGINAL))
    orders = build.table("shop.orders", "id total")
    build.add(orders, glossaryTerms={"terms": [{"urn": TERM}], "auditStamp": {"time": 0, "actor": "urn:li:corpuser:a"}})
    build.dashboard("Revenue", datasets=[orders])
    return build
