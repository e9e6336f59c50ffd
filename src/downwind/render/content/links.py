"""Addresses of assets in DataHub's web pages."""

from urllib.parse import quote

from downwind.support.urns import type_of

_ROUTES = {
    "chart": "chart",
    "container": "container",
    "dashboard": "dashboard",
    "dataFlow": "pipelines",
    "dataJob": "tasks",
    "dataProcessInstance": "dataProcessInstance",
    "dataProduct": "dataProduct",
    "dataset": "dataset",
    "glossaryTerm": "glossaryTerm",
    "mlFeature": "features",
    "mlFeatureTable": "featureTables",
    "mlModel": "mlModels",
    "mlModelGroup": "mlModelGroup",
    "mlPrimaryKey": "mlPrimaryKeys",
}


def link(catalog_ui: str | None, urn: str) -> str | None:
    """The asset's page, with nothing in it that Markdown or HTML would read. None where there is no page."""
    route = _ROUTES.get(type_of(urn))
    if not (route and catalog_ui and catalog_ui.lower().startswith(("http://", "https://"))):
        return None
    scheme, _, place = catalog_ui.rstrip("/").partition("://")
    host, slash, path = place.partition("/")
    site = quote(host.rpartition("@")[2] + slash + path, safe="/:%[]")  # without any user and password
    return f"{scheme}://{site}/{route}/{quote(urn, safe=':', errors='replace')}"
