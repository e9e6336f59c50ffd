"""Different ML code has different digests, also where it is followed only roughly."""

import re

import pytest

from tests.mlcode.reading import models_in
from tests.python.running import events_of

START = """
import functools, os, pandas as pd
df = pd.read_sql("select * from users", con)
names, options = ["tip", "age"], {}
"""
FIT = "\nForest(**options).fit(df[names], df.y)"
# Each has an edit, as «before→after».
CHANGES = {
    "trials": "study.optimize(lambda trial: Forest().fit(df[names], df.y), n_trials=«50→5»)",
    "sorted": "names = «sorted→list»(names)",
    "sorted by what is not known": "names = sorted(names, key=«weight→height»)",
    "sorted columns": "names = sorted(df.columns«→, reverse=True»)[:2]",
    "reversed": "names = list(«reversed→iter»(names))",
    "sort in place": "names.sort(«→reverse=True»)",
    "insert": "names.insert(«0→1», 'km')",
    "enumerate": "for at, name in enumerate(names«→, 1»):\n    df[name] = df[name] + at",
    "f-string": "df = df.query(f'age > {limit:«.1f→.2f»}')",
    "format": "df = df.query('age > {:«.1f→.2f»}'.format(1.25))",
    "percent": "df = df.query('age > %«.1f→.2f»' % limit)",
    "percent's value": "df = df.query('age > %.1f' % «1.5→2.5»)",
    "break": "for name in names:\n    if name == 'tip':\n        «break→continue»\n    df[name] = df[name] * 2",
    "unknown break": "for name in names:\n    df[name] = df[name] * 2\n    if hurry:\n        «break→continue»",
    "unknown continue": "for name in names:\n    if skew(name) < «1→2»:\n        continue\n    df[name] = df[name] * 2",
    "set before a break": "for each in grid:\n    if fits(each):\n        options = {'d': «1→2»}\n        break",
    "range": "for _ in range(«2→3»):\n    df['age'] = df.age * 2",
    "while": "n = 0\nwhile n != «2→3»:\n    df = df.dropna().diff()\n    n += 1",
    "early stop": "for epoch in range(9):\n    net.partial_fit(df, df.y)\n    if loss() < «1→2»:\n        break",
    "decorator": "def scaled(f):\n    return lambda x: f(x) * «2→3»\n@scaled\ndef age(x):\n    return x.age\n"
    "df['age'] = age(df)",
    "append under a test": "if days > «1→2»:\n    names.append('km')",
    "remove under a test": "if days > «1→2»:\n    names.remove('tip')",
    "one of two lists": "names = names if days > «1→2» else ['age']",
    "a key under a test": "if days > «1→2»:\n    options['depth'] = 3",
    "a value or None": "options['depth'] = 3 if days > «1→2» else None",
    "a comprehension's test": "names = [name for name in names if df[name].std() > «1→2»]",
    "columns that are left out": "names = [name for name in df.columns if name not in worst(«1→2»)]",
    "setdefault": "options.setdefault('depth', «1→2»)",
    "pop": "options = {'a': 1, 'b': 2}\noptions.pop(«'a'→'b'»)",
    "a pattern": "match mode:\n    case «1→2»:\n        df = df.dropna()\n    case _:\n        pass",
    "an import in a function": "def scale(x):\n    from math import «log→sqrt» as f\n    return f(x)\n"
    "options['scaler'] = Wrapper(scale)",
    "imports that swap branches": "def scale(x):\n    if x:\n        from «fast→exact» import f\n    else:\n"
    "        from «exact→fast» import f\n    return f(x)\noptions['scaler'] = Wrapper(scale)",
    "an early return": "def clip(rows):\n    if days > «1→2»:\n        return\n    rows['age'] = 1\nclip(df)",
}
REFACTORS = {
    "a sorted list": "names = «sorted(names)→['age', 'tip']»",
    "a format": "df = df.query(«'age > %.1f' % 1.25→f'age > {1.2}'»)",
    "a decorator that times": "def timed(f):\n    @functools.wraps(f)\n    def inner(*args):\n        start = now()\n"
    "        return f(*args)\n    return inner\n«→@timed»\ndef age(x):\n    return x.age * 2\ndf['age'] = age(df)",
    "a loop beside the fit": "for name in sorted(df.columns«→, reverse=True»):\n    title = f'{name:>«8→9»}'",
    "an unused import in a function": "def scale(x):\n    import math«, re→»\n    return math.log(x)\n"
    "options['scaler'] = Wrapper(scale)",
    "a loop's variable": "for «_→turn» in range(2):\n    df['age'] = df.age * 2",
    "a constant that becomes settable": "options['depth'] = «3→os.getenv('DEPTH', 3)»",
}


def digests(code):
    sides = (re.sub(r"«(.*?)→(.*?)»", rf"\{side}", START + code + FIT) for side in (1, 2))
    return [[fit.digest for fit in events_of(side).fits] for side in sides]


@pytest.mark.parametrize("code", CHANGES.values(), ids=CHANGES)
def test_an_edit_changes_the_digest(code):
    before, after = digests(code)
    assert before != after


@pytest.mark.parametrize("code", REFACTORS.values(), ids=REFACTORS)
def test_a_refactor_keeps_it(code):
    before, after = digests(code)
    assert before == after != []


def test_a_run_of_the_same_fit_on_data_that_has_no_name_counts(tmp_path):
    code = START + "def train(rows):\n    Forest().fit(rows, rows.y)\ntrain(df)\ntrain(pd.read_csv(path).shift({}))"
    before, after = (models_in(tmp_path, {"churn.py": code.replace("({})", f"({lag})")})["churn"] for lag in (6, 7))
    assert before.digest != after.digest
