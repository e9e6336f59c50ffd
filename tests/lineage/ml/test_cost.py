"""Links are worked out on every run, so the requests for them must not grow with the number of models."""

from contextlib import closing

from downwind.catalog.embedded import EmbeddedCatalog
from downwind.config import Config
from downwind.config.settings import ModelSettings
from downwind.lineage import Graph
from downwind.support.urns import dataset_urn
from tests.support.ml import Stack, logged


class Counting:
    def __init__(self, catalog):
        self.catalog, self.calls = catalog, 0

    def __getattr__(self, name):
        self.calls += 1
        return getattr(self.catalog, name)


def requests_for(size):
    stack = Stack()
    for n in range(size):
        columns = f"id km_{n} stops_{n} late"
        table = stack.table(f"fleet.marts.trips_{n}", columns)
        features = stack.view(f"pace_{n}", f"km_{n}", dataset_urn("file", f"data.trips_{n}.parquet"))
        stack.version(f"by_name_{n}", inputs=[stack.reference(f"trips_{n}", columns)], mlFeatures=features)
        stack.version(f"by_columns_{n}", inputs=[stack.reference(f"df_{n}", columns)])
        stack.version(f"by_job_{n}", trainingJobs=[stack.job(f"fit_{n}", after=[stack.job(f"get_{n}", [table])])])
        stack.version(f"by_batch_{n}", downstreamJobs=[stack.job(f"score_{n}", [dataset_urn("s3", f"a/trips_{n}")])])
        stack.imported(f"by_source_{n}", logged("df", table=f"marts.trips_{n}"))
        stack.exposure(f"exposed_{n}", [table])
    declared = {f"declared_{n}": ModelSettings(training_tables=(f"trips_{n}",)) for n in range(size)}
    with closing(EmbeddedCatalog(stack.save(f"{size}.db"))) as catalog:
        counting = Counting(catalog)
        assert [model.linked for model in Graph(counting, Config(models=declared)).models] == [True] * 7 * size
    return counting.calls


def test_requests_do_not_grow_with_the_number_of_models():
    assert requests_for(12) == requests_for(1)
