from tests.support.databases import database, mysql_url, postgres_url  # noqa: F401
