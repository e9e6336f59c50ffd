"""The library's answers about the working folder, in their brief form. Each reads the files and the settings anew."""

from dataclasses import dataclass
from pathlib import Path

from downwind import doctor
from downwind.catalog import optional_catalog
from downwind.checks.impact import impact
from downwind.checks.review import locate, run_review
from downwind.config import load_config
from downwind.render.brief import brief
from downwind.repository.git import Repository


@dataclass(frozen=True)
class Answers:
    catalog: str | None
    config_file: Path | None

    def models(self) -> str:
        with doctor.examination(self.catalog, load_config(self.config_file)) as (diagnosis, graph):
            return doctor.render(diagnosis, graph, "brief")

    def impact(self, table: str, column: str | None) -> str:
        config = load_config(self.config_file)
        return brief(impact(table, column, catalog=self.catalog, config=config), config.fail_on)

    def review(self, base: str | None) -> str:
        request = locate(None, self.config_file, base or Repository(Path()).default_branch(), None)
        with optional_catalog(self.catalog, request.config) as catalog:
            return brief(run_review(request, catalog), request.config.fail_on)
