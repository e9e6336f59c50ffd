"""Learns how busy a day is. No registry knows this model; downwind reads this file and never runs it."""

import sqlite3

import joblib
import pandas as pd
from sklearn.linear_model import PoissonRegressor

with sqlite3.connect("warehouse.db") as warehouse:
    trips = pd.read_sql("select * from trip_features where fare > 0", warehouse)

demand_model = PoissonRegressor().fit(trips[["distance", "avg_distance"]], trips["trip_count"])
joblib.dump(demand_model, "demand_model.joblib")
