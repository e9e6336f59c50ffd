"""What each cloud's real driver would be given. Each is stopped before it connects or looks for credentials."""

import base64
import inspect
import json
from functools import cache
from pathlib import Path
from unittest.mock import Mock

import pytest
from sqlalchemy import make_url

from downwind.config import load_config
from downwind.errors import WarehouseError
from downwind.project.warehouses import open_warehouses
from downwind.warehouse import Warehouses
from downwind.warehouse.address import Address
from downwind.warehouse.vendors import redshift
from tests.support.needs import library
from tests.support.repos import write

SNOWFLAKE = {"type": "snowflake", "account": "acme-prod_eu", "user": "ci", "role": "READER", "warehouse": "XS"}
DATABRICKS = {"type": "databricks", "host": "https://dbc.example/", "http_path": "/sql/1.0/warehouses/1"}


@pytest.fixture
def given(monkeypatch):
    """The arguments of the driver's `connect`, for a dbt target or for settings."""

    def given(module, settings='warehouses.w = "dbt:shop/prod"', **target):
        calls = []

        def connect(*arguments, **named):
            calls.append(dict(enumerate(arguments)) | named)
            raise ConnectionError("stopped")

        profiles = json.dumps({"shop": {"outputs": {"prod": target}}})
        write(".", {"downwind.toml": settings, Path.home() / ".dbt/profiles.yml": profiles})
        with monkeypatch.context() as patch, open_warehouses(load_config()) as warehouses:
            patch.setattr(library(module), "connect", connect)
            with pytest.raises(WarehouseError, match="stopped"):
                warehouses.get("w").ping()
        return calls[0]

    return given


@cache
def key():
    return library("cryptography.hazmat.primitives.asymmetric.rsa").generate_private_key(65537, 2048)


def spelled(encoding, passphrase=None):
    forms = library("cryptography.hazmat.primitives.serialization")
    lock = forms.BestAvailableEncryption(passphrase.encode()) if passphrase else forms.NoEncryption()
    return key().private_bytes(getattr(forms.Encoding, encoding), forms.PrivateFormat.PKCS8, lock)


class TestSnowflake:
    def test_a_key_file(self, given):
        got = given("snowflake.connector", **SNOWFLAKE, private_key_path="~/key.p8", private_key_passphrase=1234)
        assert got.items() >= {"account": "acme-prod-eu", "user": "ci", "role": "READER", "warehouse": "XS"}.items()
        assert (got["private_key_file"], got["private_key_file_pwd"]) == (str(Path.home() / "key.p8"), "1234")
        assert got["session_parameters"] == {"CLIENT_TELEMETRY_ENABLED": False}
        assert got["platform_detection_timeout_seconds"] == 0

    def test_an_encrypted_key_from_the_environment(self, given, monkeypatch):
        monkeypatch.setenv("KEY", spelled("PEM", "open sesame").decode())
        target = {"private_key": "{{ env_var('KEY') }}", "private_key_passphrase": "open sesame"}
        assert given("snowflake.connector", **SNOWFLAKE, **target)["private_key"] == spelled("DER")

    def test_a_key_in_the_url(self, given, monkeypatch):
        monkeypatch.setenv("KEY", base64.b64encode(spelled("DER")).decode())
        got = given("snowflake.connector", 'warehouses.w = "snowflake://ci@acme/shop?private_key=${KEY}&role=R"')
        assert (got["private_key"], got["role"], got["database"]) == (spelled("DER"), "R", "shop")
        got = given("snowflake.connector", 'warehouses.w = "snowflake://ci@acme?private_key_file=key.p8"')
        assert Path(got["private_key_file"]).resolve() == Path("key.p8").resolve()

    def test_a_wrong_passphrase(self, monkeypatch):
        monkeypatch.setenv("KEY", spelled("PEM", "open sesame").decode())
        with pytest.raises(WarehouseError, match="private key for Snowflake cannot be read"):
            Warehouses({"w": "snowflake://ci@acme?private_key=${KEY}&private_key_file_pwd=no"}).get("w").ping()


class TestBigQuery:
    @pytest.fixture(autouse=True)
    def default_credentials(self, monkeypatch):
        found = library("google.oauth2.credentials").Credentials("default")
        monkeypatch.setattr("google.auth.default", lambda **_: (found, "own"))

    @pytest.fixture
    def client(self, given):
        return lambda *settings, **target: given("google.cloud.bigquery.dbapi", *settings, **target)[0]

    @pytest.fixture
    def account(self):
        fields = {"client_email": "ci@shop.example", "token_uri": "http://127.0.0.1/", "project_id": "keyed"}
        return fields | {"private_key": spelled("PEM").decode()}

    def test_a_url_keeps_its_options_and_gains_a_time_limit(self, client):
        got = client('warehouses.w = "bigquery://shop/Marts?location=EU&maximum_bytes_billed=1000&priority=BATCH"')
        job = got.default_query_job_config
        assert (got.project, got.location, got._credentials.token) == ("shop", "EU", "default")
        assert (job.maximum_bytes_billed, job.priority, int(job.job_timeout_ms)) == (1000, "BATCH", 301_000)
        assert str(job.default_dataset) == "shop.Marts"

    def test_a_service_accounts_key_in_each_form(self, client, account):
        write(".", {"key.json": json.dumps(account)})
        encoded = base64.b64encode(json.dumps(account).encode()).decode()
        for got in (
            client(type="bigquery", method="service-account", keyfile="key.json"),
            client(type="bigquery", method="service-account-json", keyfile_json=account),
            client(type="bigquery", method="service-account-json", keyfile_json=encoded),
            client('warehouses.w = "bigquery://?credentials_path=key.json"'),
        ):
            assert (got.project, got._credentials.service_account_email) == ("keyed", "ci@shop.example")

    def test_another_account_and_another_project_to_bill(self, client):
        target = {"project": "shop", "execution_project": "bills", "impersonate_service_account": "reader@shop.example"}
        got = client(type="bigquery", method="oauth-secrets", token="t", **target)
        assert (got.project, got._credentials.service_account_email) == ("bills", "reader@shop.example")


class TestDatabricks:
    def test_a_token(self, given):
        got = given("databricks.sql", **DATABRICKS, token="dapi1", catalog="main")
        wanted = {"server_hostname": "dbc.example", "access_token": "dapi1", "catalog": "main"}
        assert got.items() >= (wanted | {"http_path": "/sql/1.0/warehouses/1", "enable_telemetry": False}).items()

    def test_a_service_principal(self, given, monkeypatch):
        core = library("databricks.sdk.core")
        assert {"host", "client_id", "client_secret", "auth_type"} <= {each.name for each in core.Config.attributes()}
        monkeypatch.setattr(core, "Config", dict)
        monkeypatch.setattr(core, "oauth_service_principal", lambda config: config)
        got = given("databricks.sql", **DATABRICKS, auth_type="oauth", client_id="id", client_secret="secret")
        wanted = {"host": "https://dbc.example", "auth_type": "oauth-m2m", "client_id": "id", "client_secret": "secret"}
        assert (got["credentials_provider"](), got["access_token"]) == (wanted, None)

    def test_a_principal_of_azure_under_the_older_keys(self, given):
        azure = DATABRICKS | {"host": "adb-1.2.azuredatabricks.net", "client_id": "id"}
        got = given("databricks.sql", **azure, client_secret="secret")
        assert (got["auth_type"], got["azure_client_id"], got["azure_client_secret"]) == (
            "azure-sp-m2m",
            "id",
            "secret",
        )
        assert "credentials_provider" in given("databricks.sql", **azure, client_secret="dose1")

    def test_the_properties_of_a_session(self, given):
        properties = {"ansi_mode": False, "databricks.catalog": "main"}
        got = given("databricks.sql", **DATABRICKS, token="dapi1", session_properties=properties)
        assert (got["session_configuration"], got["catalog"]) == ({"ansi_mode": "False"}, "main")

    def test_the_other_ways_are_the_drivers_own(self, given):
        azure = given("databricks.sql", **DATABRICKS, azure_client_id="id", azure_client_secret="secret")
        browser = given("databricks.sql", **DATABRICKS, auth_type="oauth")
        kinds = library("databricks.sql.auth.common").AuthType
        assert [kinds(got["auth_type"]) for got in (azure, browser)] == [kinds.AZURE_SP_M2M, kinds.DATABRICKS_OAUTH]


@pytest.mark.parametrize(
    ("target", "wanted"),
    [
        ({"password": "pw", "sslmode": "require"}, {"user": "ci", "password": "pw", "sslmode": "verify-ca"}),
        (
            {"method": "iam", "cluster_id": "shop", "iam_profile": "data"},
            {"iam": True, "db_user": "ci", "user": "", "cluster_identifier": "shop", "profile": "data"},
        ),
        (
            {"method": "iam", "cluster_id": "shop", "db_groups": ["readers"], "autocreate": True, "role": "reader"},
            {"db_groups": ["readers"], "auto_create": True},
        ),
        (
            {"method": "iam_role", "is_serverless": True, "serverless_work_group": "g"},
            {"iam": True, "is_serverless": True, "serverless_work_group": "g", "group_federation": False},
        ),
    ],
)
def test_redshift(given, target, wanted):
    got = given("redshift_connector", type="redshift", host="rs.example", port=5439, dbname="dev", user="ci", **target)
    assert got.items() >= (wanted | {"host": "rs.example", "port": 5439, "database": "dev"}).items()
    inspect.signature(library("redshift_connector").connect).bind(**got)


def test_redshift_takes_on_the_role(monkeypatch):
    connection = Mock()
    monkeypatch.setattr(library("redshift_connector"), "connect", lambda **_: connection)
    redshift.connector(Address(make_url("redshift://ci@rs.example/dev"), {"role": 'a"; b'}), 1)()
    connection.cursor().execute.assert_called_once_with('SET ROLE "a""; b"')


def test_redshift_by_the_url_of_postgresql(given):
    got = given("redshift_connector", 'warehouses.w = "postgresql://ci:pw@a.b.c.redshift.amazonaws.com/dev?ssl=true"')
    assert (got["user"], got["ssl"]) == ("ci", True)


def test_athena(given):
    target = {"region_name": "eu-west-1", "s3_staging_dir": "s3://results/", "work_group": "ci", "schema": "marts"}
    got = given("pyathena", type="athena", database="awsdatacatalog", aws_profile_name="data", **target)
    wanted = {"region_name": "eu-west-1", "schema_name": "marts", "catalog_name": "awsdatacatalog"}
    assert got.items() >= (wanted | {"s3_staging_dir": "s3://results/", "profile_name": "data"}).items()
    named = inspect.signature(library("pyathena.connection").Connection.__init__).parameters
    assert got.keys() - named.keys() == {"aws_access_key_id", "aws_secret_access_key"}  # these go on to boto3


def test_clickhouse_over_http_where_dbt_uses_the_native_port(given):
    target = {"host": "ch.example", "port": 9440, "user": "ci", "password": "pw", "secure": "True", "schema": "marts"}
    got = given("clickhouse_connect.dbapi", type="clickhouse", **target)
    wanted = {"host": "ch.example", "port": 8443, "username": "ci", "secure": True, "database": "marts"}
    assert got.items() >= wanted.items()


@pytest.mark.parametrize(
    ("target", "kind"),
    [
        ({"method": "ldap", "password": "pw"}, "BasicAuthentication"),
        ({"method": "jwt", "jwt_token": "t"}, "JWTAuthentication"),
        ({"method": "certificate", "client_certificate": "c", "client_private_key": "k"}, "CertificateAuthentication"),
    ],
)
def test_trino_signs_in_over_tls_on_any_port(given, target, kind):
    got = given(
        "trino.dbapi", type="trino", host="t.example", port=8443, user="ci", catalog="hive", cert=False, **target
    )
    made = library("trino.dbapi").Connection(**got)
    assert (type(made.auth).__name__, made.http_scheme, made.port, got["verify"]) == (kind, "https", 8443, False)
