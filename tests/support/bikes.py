"""A small repository with a dbt project and two ML models, one of which is trained every night."""

from tests.support.repos import dbt_files

TRAIN = """import pandas as pd
from sklearn.linear_model import Ridge

rows = pd.read_sql("select * from analytics.{table}", connection)
features = rows[{features}]
Ridge().fit(features, rows["{label}"])
"""
RIDES = "select id, meters / 1000 as km, minutes, rider, dock from {{ ref('stg_rides') }} where not is_test"
FILES = dbt_files(
    {
        "models/stg_rides.sql": "select * from raw.rides",
        "models/rides.sql": RIDES,
        "models/docks.sql": "select dock, count(*) as rides, avg(minutes) as stay from {{ ref('rides') }} group by 1",
        "models/payroll.sql": "select name, salary from raw.staff",
        "ml/duration.py": TRAIN.format(table="rides", features=["km"], label="minutes"),
        "ml/demand.py": TRAIN.format(table="docks", features=["stay"], label="rides"),
        ".github/workflows/train.yml": "on: {schedule: [{cron: '0 3 * * *'}]}\n"
        "jobs: {train: {steps: [{run: python ml/duration.py}]}}\n",
        "CODEOWNERS": "ml/duration.py @bikes/routing\n",
    }
)
