"""Loading into a server."""

from contextlib import closing

import pytest

from downwind.catalog import ABSENT, Proposal
from downwind.catalog.datahub import connect
from downwind.errors import CatalogError, VersionConflictError, WriteRefusedError
from tests.support.catalogs import Builder
from tests.support.cli import run
from tests.support.datahub import datahub
from tests.support.http import Reply

TAG = Proposal("urn:li:tag:gold", "tagProperties", {"name": "gold"}, if_version=ABSENT)


def tables(number):
    build = Builder()
    return build, [build.table(f"t{n:03}") for n in range(number)]


def test_a_load_goes_in_batches_and_is_stored_when_it_returns(hub, monkeypatch):
    monkeypatch.setenv("DATAHUB_EMIT_MODE", "ASYNC")
    build, urns = tables(450)
    assert run("catalog", "load", build.save_json(), "--catalog", hub.url).exit_code == 0
    assert sorted(hub.storage.rows) == urns
    assert len(hub.writes) == 3


def test_an_aspect_that_the_server_lacks_is_skipped_with_one_warning(hub, catalog, caplog):
    build, urns = tables(300)
    for urn in urns:
        build.add(urn, madeUpAspect={}, status={"removed": False})
    catalog.write(build.proposals)
    assert all(hub.storage.current(urn, "status") for urn in urns)
    assert [("madeUpAspect" in message) for message in caplog.messages] == [True]
    assert len(hub.writes) < 25


def test_a_conditional_write_is_never_skipped():
    tags = Proposal("urn:li:glossaryTerm:churn", "globalTags", {"tags": []}, if_version=ABSENT)
    with datahub("1.6.0") as hub, closing(connect(hub.url)) as catalog, pytest.raises(WriteRefusedError):
        catalog.write([tags])


def test_a_refusal_keeps_what_came_before_and_stops(hub, catalog):
    build, urns = tables(9)
    build.proposals.insert(5, Proposal(urns[0], "status", {"removed": "perhaps"}))
    with pytest.raises(WriteRefusedError, match=r"status of .*t000.*422"):
        catalog.write(build.proposals)
    assert sorted(hub.storage.rows) == urns[:5]


def test_a_write_that_gets_a_500_is_not_repeated(hub, catalog):
    hub.interfere = lambda request: Reply({"message": "Invalid format for aspect"}, 500)
    with pytest.raises(WriteRefusedError, match="Invalid format"):
        catalog.write([TAG])
    assert len(hub.requests) == 1


def test_a_sign_in_page_is_not_taken_for_a_stored_write(hub, catalog):
    hub.interfere = lambda request: Reply("<html>Sign in</html>")
    with pytest.raises(CatalogError, match="web page"):
        catalog.write([TAG])


def test_a_conditional_write_whose_reply_was_lost_is_no_conflict(hub, catalog):
    def lose_the_first_reply(request):
        if len(hub.requests) == 1:
            hub.handle(request)
            return Reply("<html>Gateway timeout</html>", 504)
        return None

    hub.interfere = lose_the_first_reply
    catalog.write([TAG])
    with pytest.raises(VersionConflictError):
        catalog.write([TAG])
