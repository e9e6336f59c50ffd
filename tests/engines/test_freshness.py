from tests.checks.freshness.test_databases import *
def test_dbg(database):
    for g in Pipeline(database).chain().check().report.gaps: print(g)
    assert 0
