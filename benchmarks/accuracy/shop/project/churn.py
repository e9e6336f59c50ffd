"""A linear model, whose predictions on any rows are known."""

WEIGHTS = {"tenure_days": -0.01, "order_count": 0.5, "avg_order_value": 0.02, "refund_rate": 3.0}


def predict(rows):
    return [sum(weight * float(row[column] or 0) for column, weight in WEIGHTS.items()) for row in rows]
