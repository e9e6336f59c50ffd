"""DataHub's business glossary YAML."""

import pytest

from downwind.importers.metadata import read_metadata
from tests.support.cli import report, run
from tests.support.repos import write

GLOSSARY = """version: 1
source: Finance
owners: {users: [ana]}
nodes:
  - name: Sales & returns
    description: What the shop sells.
    owners: [{groups: [sales], type: BUSINESS_OWNER}]
    terms:
      - {name: Order Total, description: "The value of an order, including tax.", custom_properties: {tier: 1}}
      - {name: Größe, description: Its size., inherits: [Sales & returns.Order Total], contains: [Elsewhere.Thing]}
    nodes:
      - name: Inner
        id: inner
        description: More.
        terms: [{name: Refund, id: "urn:li:glossaryTerm:r", description: Money back.}]
terms:
  - {name: Shop, description: The shop., term_source: EXTERNAL, related_terms: [Sales & returns.Inner.Refund]}
"""


def test_it_is_read_as_datahub_reads_it(tmp_path):
    from datahub.ingestion.api.common import PipelineContext
    from datahub.ingestion.source.metadata.business_glossary import BusinessGlossaryFileSource

    file = write(tmp_path, {"glossary.yml": GLOSSARY}) / "glossary.yml"
    source = BusinessGlossaryFileSource.create({"file": str(file)}, PipelineContext("test"))
    snapshots = [unit.metadata.proposedSnapshot for unit in source.get_workunits_internal()]
    theirs = {(each.urn, aspect.ASPECT_NAME): aspect.to_obj() for each in snapshots for aspect in each.aspects}
    ours = {(each.urn, each.aspect): each.value for each in read_metadata([file])}
    assert ours.keys() == theirs.keys()
    assert ours == {key: {name: theirs[key].get(name, {}) for name in ours[key]} for key in ours}


def test_two_loads_give_a_history(tmp_path):
    catalog = tmp_path / "catalog.db"
    for text in (GLOSSARY, "\ufeff" + GLOSSARY.replace("including", "excluding").replace("\n", "\r\n")):
        assert run("catalog", "load", write(tmp_path, {"G.YAML": text}) / "G.YAML", "--catalog", catalog).exit_code == 0
    terms = report("drift", "--catalog", catalog)["terms"]
    assert [(term["name"], term["verdict"]) for term in terms] == [("Order Total", "BREAKING")]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("version: 1\nterms: [{name: A}]", "`description` - at `$.terms[0]`"),
        ("version: 2\nmodels: []", "not a business glossary of version 1"),
        ("", "not a business glossary"),
        ("terms: [", "not valid YAML"),
    ],
)
def test_other_yaml_is_refused(tmp_path, text, said):
    result = run("catalog", "load", write(tmp_path, {"g.yml": text}) / "g.yml", "--catalog", tmp_path / "catalog.db")
    assert result.exit_code == 2
    assert said in " ".join(result.stderr.split())
