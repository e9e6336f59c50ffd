"""An application beside the pipeline is a gap only where its edit may alter a table that the pipeline reads."""

import pytest

from tests.support.cli import report
from tests.support.repos import dbt_files, pull_request

FILES = dbt_files(
    {
        "models/sources.yml": "sources: [{name: app, tables: [{name: orders}]}]",
        "models/sales.sql": "select id, cents from {{ source('app', 'orders') }}",
    }
)
GO = 'func Save(o Order) {\n\t// Stores it.\n\tdb.Exec(`INSERT INTO "orders" (cents) VALUES ($1)`, o.Total*100)\n}\n'
RUBY = 'def save\n  db.exec("update app.orders set cents = #{total * 100}")\nend\n'
ALCHEMY = 'class Order(Base):\n    __tablename__ = "orders"\n    cents = Column(Integer, index=True)\n    kept = True\n'
DJANGO = 'class Order(Model):\n    cents = models.IntegerField()\n\n    class Meta:\n        db_table = "orders"\n'

ALEMBIC = 'from alembic import op\ndef upgrade():\n    pass\ndef downgrade():\n    op.drop_table("orders")\n'
LIQUIBASE = "databaseChangeLog:\n- changeSet:\n    changes:\n    - addColumn:\n        tableName: orders\n"
STEPS = "retries: 1\nsteps:\n- sql: |\n    insert into app.orders\n    select total * 100 from carts\n"
TERRAFORM = """resource "google_bigquery_table" "o" {
  table_id = "orders"
  description = "All"
  view {
    query = <<EOF
select total * 100 as cents
EOF
  }
}
"""


@pytest.mark.parametrize(
    ("path", "code", "old", "new", "status"),
    [
        ("shop/store.go", GO, "*100", "", "incomplete"),
        ("shop/store.ts", GO, "*100", "", "incomplete"),
        ("shop/store.rb", RUBY, " * 100", "", "incomplete"),
        ("shop/store.go", GO, "Stores", "Keeps", "clean"),
        ("shop/store_test.go", GO, "*100", "", "clean"),
        ("shop/store.go", GO.replace("orders", "sessions"), "*100", "", "clean"),
        ("shop/store.go", GO.replace("INSERT INTO", "SELECT * FROM"), "*100", "", "clean"),
        ("shop/tables.py", ALCHEMY, "cents", "amount", "incomplete"),
        ("shop/tables.py", ALCHEMY, "Integer", "Float", "incomplete"),
        ("shop/tables.py", ALCHEMY, "index=True", "index=False", "clean"),
        ("shop/tables.py", ALCHEMY, "kept = True", "note = Column(Text)", "clean"),
        ("shop/tables.py", DJANGO, "IntegerField", "FloatField", "incomplete"),
        ("shop/tables.py", DJANGO, "Field()", "Field(db_index=True)", "clean"),
        ("alembic/versions/a.py", ALEMBIC, "pass", 'op.drop_column("orders", "cents")', "incomplete"),
        ("alembic/versions/a.py", ALEMBIC, "pass", 'op.execute("update orders set cents = 0")', "incomplete"),
        ("alembic/versions/a.py", ALEMBIC, "pass", 'op.drop_column("sessions", "token")', "clean"),
        ("alembic/versions/a.py", ALEMBIC, "pass", 'op.create_table("carts")', "clean"),
        ("db/changes.yaml", LIQUIBASE, "addColumn", "dropColumn", "incomplete"),
        ("db/changes.yaml", LIQUIBASE, "addColumn", "createIndex", "clean"),
        ("loads/orders.yml", STEPS, " * 100", "", "incomplete"),
        ("loads/orders.yml", STEPS, "retries: 1", "retries: 2", "clean"),
        ("infra/main.tf", TERRAFORM, " * 100", "", "incomplete"),
        ("infra/main.tf", TERRAFORM, "All", "Every", "clean"),
    ],
)
def test_an_edit_to_an_application(path, code, old, new, status):
    pull_request(".", FILES | {path: code}, {path: code.replace(old, new)})
    got = report("review", "--base", "main")
    assert (got["status"], [gap["subject"] for gap in got["gaps"]]) == (status, [path] * (status != "clean"))
