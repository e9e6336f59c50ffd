from pathlib import Path

import pytest

from downwind.errors import InputError
from downwind.support.files import replace_text


def test_a_write_that_fails_leaves_what_was_there():
    def until_the_disk_is_full():
        yield "new"
        raise OSError(28, "No space left on device")

    path = Path("folder/kept.json")
    replace_text(path, ["old"])
    with pytest.raises(InputError, match="No space left"):
        replace_text(path, until_the_disk_is_full())
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])


def test_a_private_file_stays_private():
    path = Path("private.json")
    path.touch(0o600)
    replace_text(path, ["new"])
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_link_is_replaced_and_its_target_kept():
    Path("target").write_text("old")
    Path("link").symlink_to("target")
    replace_text(Path("link"), ["new"])
    assert (Path("link").read_text(), Path("target").read_text()) == ("new", "old")
