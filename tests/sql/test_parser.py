import subprocess
import sys

import pytest


@pytest.mark.parametrize("setup", ["", "import logging; logging.basicConfig()"])
def test_sqlglot_quotes_no_sql_to_a_program_that_calls_the_library(setup):
    """In a process of its own, since pytest takes all logs."""
    sql = "alter user loader with password 'hunter2'"
    code = f"{setup}\nfrom downwind.sql.parse.parser import parse\nprint(parse({sql!r}).key)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("command\n", "")
