"""Trains the model that the registry knows as fare_model. downwind takes the two for one."""

import sqlite3

import mlflow
import pandas as pd
from sklearn.linear_model import LinearRegression

with sqlite3.connect("warehouse.db") as warehouse:
    trips = pd.read_sql("select * from trip_features", warehouse)

model = LinearRegression().fit(trips[["distance", "trip_count"]], trips["fare"])
mlflow.sklearn.log_model(model, name="model", registered_model_name="fare_model")
