"""BigQuery, whose driver is handed a client that has signed in."""

import base64
import json
from functools import partial
from pathlib import Path
from typing import Any

from downwind.errors import WarehouseError
from downwind.support.words import did_you_mean, listing
from downwind.warehouse.address import Address
from downwind.warehouse.vendors.generic import Connect, DriverConnection

_SCOPES = [f"https://www.googleapis.com/auth/{scope}" for scope in ("bigquery", "cloud-platform", "drive")]
_USER = ("token", "refresh_token", "client_id", "client_secret", "token_uri")
_SIGN_IN = ("credentials_path", "credentials_info", "credentials_base64", "impersonate_service_account", *_USER)
_ARGUMENTS = (*_SIGN_IN, "api_endpoint", "billing_project_id", "location", "maximum_bytes_billed", "quota_project")


def connector(address: Address, seconds: int) -> Connect:
    from google.cloud import bigquery
    from google.cloud.bigquery import dbapi
    from sqlalchemy_bigquery.parse_url import parse_url

    for name in address.arguments.keys() - _ARGUMENTS:
        hint = did_you_mean(name, _ARGUMENTS) or f"It takes {listing(_ARGUMENTS, 20)}."
        raise WarehouseError(f"BigQuery takes no argument {name}.", hint)
    in_url = {name: value for name, value in address.url.query.items() if name in _ARGUMENTS}
    given: dict[str, Any] = {**in_url, **address.arguments}
    project, _, dataset, _, _, _, job, *_ = parse_url(address.url.difference_update_query(in_url))
    credentials, own_project = _credentials(given, address)
    project = project or own_project
    job = job or bigquery.QueryJobConfig()
    job.job_timeout_ms = seconds * 1000
    if "maximum_bytes_billed" in given:
        job.maximum_bytes_billed = int(given["maximum_bytes_billed"])
    if dataset:
        job.default_dataset = f"{project}.{dataset}"
    client = bigquery.Client(
        project=given.get("billing_project_id") or project,
        credentials=credentials,
        location=given.get("location"),
        default_query_job_config=job,
        client_options={"api_endpoint": given.get("api_endpoint"), "quota_project_id": given.get("quota_project")},
    )

    class Cursor(dbapi.Cursor):  # type: ignore[misc]
        def _set_description(self, schema: Any) -> None:
            """The driver's own gives an array the type of its elements."""
            array = partial(bigquery.SchemaField, field_type="ARRAY")
            super()._set_description(schema and [array(f.name) if f.mode == "REPEATED" else f for f in schema])

    def connect() -> DriverConnection:
        connection = dbapi.connect(client, prefer_bqstorage_client=False)
        connection.cursor = partial(Cursor, connection)
        return connection

    return connect


def _credentials(given: dict[str, Any], address: Address) -> tuple[Any, str | None]:
    """With the project that they belong to."""
    import google.auth
    from google.auth import impersonated_credentials
    from google.oauth2 import credentials, service_account

    found: Any
    if written := given.get("credentials_path"):
        path = address.path(written) if address.path(written).is_file() else Path(written)  # as the dialect reads it
        given = given | {"credentials_info": path.read_text("utf-8-sig")}
    if key := given.get("credentials_info") or given.get("credentials_base64"):
        found = service_account.Credentials.from_service_account_info(_key(key), scopes=_SCOPES)
        project = found.project_id
    elif "token" in given or "refresh_token" in given:
        found, project = credentials.Credentials(**{name: given.get(name) for name in _USER}, scopes=_SCOPES), None
    else:
        found, project = google.auth.default(scopes=_SCOPES)
    if account := given.get("impersonate_service_account"):
        found = impersonated_credentials.Credentials(found, account, _SCOPES)
    return found, project


def _key(key: str | dict[str, Any]) -> dict[str, Any]:
    """A service account's key: its fields, its JSON, or that in base64."""
    try:
        fields = key if isinstance(key, dict) else json.loads(key if "{" in key else base64.b64decode(key))
        return {**fields, "private_key": fields["private_key"].replace("\\n", "\n")}
    except (KeyError, TypeError, ValueError):
        raise WarehouseError(
            "The service account's key for BigQuery cannot be read.", "Give the whole JSON file that Google made."
        ) from None
