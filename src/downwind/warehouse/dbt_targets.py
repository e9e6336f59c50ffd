"""A target of dbt's profiles.yml as an address. Each adapter's keys are those of its own credentials class."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sqlalchemy import URL

from downwind.errors import WarehouseError
from downwind.support.words import listing
from downwind.warehouse.address import Address

_Translation = tuple[URL, dict[str, Any]]
_USE_URL = "Give a URL under [warehouses] instead; see docs/connections.md."
_DEBUG = "Check it with `dbt debug`."
_NATIVE_PORTS = {9000: 8123, 9440: 8443}  # ClickHouse's own protocol, and HTTP beside it
_AZURE_HOST = re.compile(r"\.(?:azuredatabricks\.net|databricks\.azure\.\w+)$", re.IGNORECASE)


class _Target:
    """`read` renders one value. Only those that are used are rendered, so others may need any variable."""

    def __init__(self, name: str, values: Mapping[str, Any], read: Callable[[Any], Any]) -> None:
        self._name, self._values, self._read = name, values, read

    def get(self, *keys: str) -> Any:
        """The first of these that has a value."""
        found = (self._read(self._values[key]) for key in keys if key in self._values)
        return next((value for value in found if value not in (None, "")), None)

    def text(self, *keys: str) -> str | None:
        return None if (value := self.get(*keys)) is None else str(value)

    def needed(self, *keys: str) -> str:
        if (value := self.text(*keys)) is None:
            raise WarehouseError(f"The dbt target {self._name} has no {keys[0]}.", _DEBUG)
        return value

    def flag(self, key: str) -> bool | None:
        return {"true": True, "false": False}.get(str(self.get(key)).lower())

    def port(self) -> int | None:
        if (port := self.text("port")) and not port.isdecimal():
            raise WarehouseError(f"The port of the dbt target {self._name} is no number.", _DEBUG)
        return int(port) if port else None

    def mapping(self, key: str) -> dict[str, str]:
        if not isinstance(found := self.get(key) or {}, Mapping):
            raise WarehouseError(f"The {key} of the dbt target {self._name} are no mapping.", _DEBUG)
        return {name: str(value) for name, value in found.items()}

    def pick(self, *same: str, **renamed: str) -> dict[str, Any]:
        """Arguments, as text. In `renamed`, the driver's name stands first."""
        found = {ours: self.text(theirs) for ours, theirs in ({key: key for key in same} | renamed).items()}
        return _present(found)

    def choice(self, key: str, *known: str) -> str:
        """The first that is known is the default."""
        if (chosen := (self.text(key) or known[0]).lower()) not in known:
            raise self.unsupported(f"`{key}: {chosen}`", f"Use {listing(known, 20, 'or')}, or give a URL instead.")
        return chosen

    def unsupported(self, what: str, hint: str = _USE_URL) -> WarehouseError:
        return WarehouseError(f"The dbt target {self._name} has {what}, which downwind cannot connect with.", hint)

    def server(self, scheme: str, database: str | None) -> URL:
        user, password = self.text("user", "username"), self.text("password", "pass")
        return URL.create(scheme, user, password, self.needed("host", "server"), self.port(), database)


def target_address(name: str, values: Mapping[str, Any], read: Callable[[Any], Any], folder: Path) -> Address:
    target = _Target(name, values, read)
    target.needed("type")
    return Address(*_ADAPTERS[target.choice("type", *_ADAPTERS)](target), folder)


def _present(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _duckdb(target: _Target) -> _Translation:
    path = target.text("path") or ":memory:"
    if path.startswith((":memory:", "md:", "motherduck:")) or "://" in path:
        raise target.unsupported("no local file for its `path`", "Choose a target whose database is a file.")
    return URL.create("duckdb", database=path), {}


def _sqlite(target: _Target) -> _Translation:
    paths = target.get("schemas_and_paths")
    if not isinstance(paths, dict) or "main" not in paths:
        raise target.unsupported("no `main` in `schemas_and_paths`")
    return URL.create("sqlite", database=str(paths["main"])), {}


def _postgres(target: _Target) -> _Translation:
    settings = [f"-c {name}=" + value.replace(" ", "\\ ") for name, value in target.pick("role", "search_path").items()]
    arguments = target.pick("sslmode", "sslcert", "sslkey", "sslrootcert", "connect_timeout")
    url = target.server("postgresql", target.needed("dbname", "database"))
    return url, arguments | _present({"options": " ".join(settings) or None})


def _mysql(target: _Target) -> _Translation:
    return target.server("mysql", target.text("schema", "database")), {}


def _redshift(target: _Target) -> _Translation:
    url, arguments = target.server("redshift", target.needed("dbname", "database")), target.pick("sslmode", "region")
    arguments |= target.pick("role")
    method = target.choice("method", "database", "iam", "iam_role")
    if method == "database":
        return url, arguments
    is_serverless = bool(target.flag("is_serverless")) or "serverless" in target.needed("host")
    arguments |= {"iam": True, "user": "", "password": "", "is_serverless": is_serverless}
    arguments |= target.pick("access_key_id", "secret_access_key", profile="iam_profile")
    arguments |= _present({"db_groups": target.get("db_groups"), "auto_create": target.flag("autocreate")})
    if is_serverless:
        arguments |= target.pick("serverless_work_group", "serverless_acct_id")
    else:
        arguments["cluster_identifier"] = target.needed("cluster_id")
    who = {"db_user": target.needed("user")} if method == "iam" else {"group_federation": not is_serverless}
    return url, arguments | who


def _snowflake(target: _Target) -> _Translation:
    if target.get("oauth_client_secret"):
        raise target.unsupported("an OAuth refresh token", "Choose a target with a key pair or an access token.")
    arguments = target.pick(
        *("user", "password", "database", "schema", "warehouse", "role", "authenticator", "token", "private_key"),
        *("host", "protocol", "proxy_host", "proxy_port", "workload_identity_provider"),
        "workload_identity_entra_resource",
        private_key_file="private_key_path",
        private_key_file_pwd="private_key_passphrase",
    )
    if arguments.get("authenticator") == "jwt":  # dbt's word for an OAuth access token
        arguments["authenticator"] = "oauth"
    if tag := target.text("query_tag"):
        arguments["session_parameters"] = {"QUERY_TAG": tag}
    url = URL.create("snowflake", host=target.needed("account").replace("_", "-"))
    return url, arguments | _present({"port": target.port()})


def _bigquery(target: _Target) -> _Translation:
    arguments = target.pick(
        *("location", "maximum_bytes_billed", "impersonate_service_account", "api_endpoint", "quota_project"),
        billing_project_id="execution_project",
    )
    match target.choice("method", "oauth", "oauth-secrets", "service-account", "service-account-json"):
        case "oauth-secrets":
            target.needed("token", "refresh_token")
            arguments |= target.pick("token", "refresh_token", "client_id", "client_secret", "token_uri")
        case "service-account":
            arguments["credentials_path"] = target.needed("keyfile")
        case "service-account-json":
            target.needed("keyfile_json")
            arguments["credentials_info"] = target.get("keyfile_json")
    return URL.create("bigquery", host=target.text("project", "database")), arguments


def _databricks(target: _Target) -> _Translation:
    host, token = target.needed("host").removeprefix("https://").rstrip("/"), target.text("token")
    session = target.mapping("session_properties")
    catalog = session.pop("databricks.catalog", None) or target.text("catalog", "database")
    query = _present({"http_path": target.needed("http_path"), "catalog": catalog}) | target.pick("schema")
    arguments = {} if token else _databricks_sign_in(target, host)
    url = URL.create("databricks", "token", token, host, query=query)
    return url, arguments | _present({"session_configuration": session or None})


def _databricks_sign_in(target: _Target, host: str) -> dict[str, Any]:
    if azure := target.pick("azure_client_id", "azure_client_secret"):
        return azure
    target.choice("auth_type", "oauth")
    if not (secret := target.text("client_secret")):
        return {"auth_type": "databricks-oauth"}
    # dbt's older way to name a principal of Azure. Databricks' own secrets start like this.
    if _AZURE_HOST.search(host) and not secret.startswith("dose"):
        return target.pick(azure_client_id="client_id", azure_client_secret="client_secret")
    return target.pick("client_id", "client_secret")


def _trino(target: _Target) -> _Translation:
    method = target.choice("method", "none", "ldap", "jwt", "certificate", "oauth")
    query = {"externalAuthentication": "true"} if method == "oauth" else {}
    if method == "jwt":
        query = {"access_token": target.needed("jwt_token")}
    elif method == "certificate":
        query = {"cert": target.needed("client_certificate"), "key": target.needed("client_private_key")}
    url = URL.create(
        "trino",
        target.text("user"),
        target.needed("password") if method == "ldap" else None,
        target.needed("host"),
        target.port(),
        "/".join(filter(None, (target.needed("database", "catalog"), target.text("schema")))),
        query,
    )
    verify = target.text("cert") if target.flag("cert") is None else target.flag("cert")
    others = {name: target.get(name) for name in ("http_headers", "roles", "session_properties")}
    return url, target.pick("http_scheme", user="impersonation_user") | _present(others | {"verify": verify})


def _athena(target: _Target) -> _Translation:
    arguments = target.pick(
        *("s3_staging_dir", "work_group", "endpoint_url"),
        *("aws_access_key_id", "aws_secret_access_key", "aws_session_token"),
        profile_name="aws_profile_name",
        role_arn="assume_role_arn",
        external_id="assume_role_external_id",
    )
    host = f"athena.{target.needed('region_name')}.amazonaws.com"
    url = URL.create("awsathena", host=host, database=target.text("schema"))
    return url, arguments | _present({"catalog_name": target.text("database", "catalog")})


def _clickhouse(target: _Target) -> _Translation:
    port = target.port()
    url = URL.create(
        "clickhousedb",
        target.text("user") or "default",
        target.text("password"),
        target.text("host") or "localhost",
        _NATIVE_PORTS.get(port or 0, port),
        target.text("schema"),
    )
    arguments = target.pick("client_cert", "client_cert_key", "server_host_name")
    arguments |= _present({"secure": target.flag("secure"), "verify": target.flag("verify")})
    return url, {**(target.get("custom_settings") or {}), **arguments}


_ADAPTERS: dict[str, Callable[[_Target], _Translation]] = {
    "athena": _athena,
    "bigquery": _bigquery,
    "clickhouse": _clickhouse,
    "databricks": _databricks,
    "duckdb": _duckdb,
    "mariadb": _mysql,
    "mysql": _mysql,
    "postgres": _postgres,
    "redshift": _redshift,
    "snowflake": _snowflake,
    "sqlite": _sqlite,
    "trino": _trino,
}
