"""One model is one entry, under the name that its team uses."""

import pytest

from tests.mlcode.reading import models_in

IMPORTS = "import joblib, mlflow, os, pickle, pandas as pd\nfrom pathlib import Path\nfrom sklearn.svm import SVC\n"
USERS = IMPORTS + 'df = pd.read_sql("select * from users", con)\n'
FIT = USERS + 'm = SVC().fit(df[["age"]], df.y)\n'


@pytest.mark.parametrize(
    ("saving", "paths"),
    [
        ('joblib.dump(m, "out/churn.joblib")', ("out/churn.joblib",)),
        ('pickle.dump(m, open(Path(__file__).parent / "churn.pkl", "wb"))', ("ml/churn.pkl",)),
        ('joblib.dump(m, "../kept/old.pkl")', ("kept/old.pkl",)),
        ('joblib.dump(m, os.environ["OUT"] + "/old.pkl")', ("kept/old.pkl",)),
        ('joblib.dump(m, "s3://bucket/churn.pkl")', ()),
        ('joblib.dump(m, f"churn_{day}.pkl")', ()),
    ],
)
def test_the_files_that_a_model_is_saved_to(tmp_path, saving, paths):
    (model,) = models_in(tmp_path, {"ml/train.py": FIT + saving, "kept/old.pkl": ""}).values()
    assert model.artifacts == paths
