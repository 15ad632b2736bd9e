import errno
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest

from shallowlib._files import csv_text, locked, results_path, write_atomically


@pytest.mark.parametrize(("refusals", "content"), [(2, b"new"), (100, b"old")])
def test_a_file_that_another_program_holds_is_waited_for_briefly(refusals, content, tmp_path, monkeypatch):
    (path := tmp_path / "file").write_bytes(b"old")
    replace, tries = Path.replace, []

    def held(source, target):
        tries.append(source)
        if len(tries) <= refusals:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(Path, "replace", held)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    try:
        write_atomically(path, b"new")
    except OSError as error:
        assert content == b"old" and "Cannot write" in str(error)
    assert path.read_bytes() == content and list(tmp_path.iterdir()) == [path]


@pytest.mark.slow
def test_the_second_to_ask_for_a_lock_says_so_and_waits(tmp_path, monkeypatch):
    events, waiting = [], threading.Event()
    monkeypatch.setattr("builtins.print", lambda text, **_: (events.append(text), waiting.set()))

    def second():
        with locked(tmp_path / ".lock", "training x", "--runs"):
            events.append("second")

    with locked(tmp_path / ".lock", "training x", "--runs"):
        (thread := threading.Thread(target=second)).start()
        waiting.wait(60)
        events.append("first")
    thread.join()
    assert events == ["Another process is training x; waiting for it.", "first", "second"]


@pytest.mark.skipif(sys.platform == "win32", reason="flock is POSIX")
def test_a_file_system_without_flock_is_refused(tmp_path, monkeypatch):
    def missing(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", missing)
    with (
        pytest.raises(OSError, match="Cannot lock .* mounted with flock"),
        locked(tmp_path / ".lock", "x", "-"),
    ):
        pass


def test_text_stays_text_and_numbers_stay_numbers_in_a_spreadsheet():
    table = pd.DataFrame({"name": ["=1+1", " @x", "-a", "a-b"], "value": [-1, 2, 3, 4]})
    assert csv_text(table).splitlines() == ["name,value", "'=1+1,-1", "' @x,2", "'-a,3", "a-b,4"]


def test_a_wrong_name_in_results_is_told_what_is_there():
    with pytest.raises(
        FileNotFoundError, match=r"no layer5\.npz in .*resnet18; it holds layer1\.npz, layer2"
    ):
        results_path("resnet18/layer5.npz")
    assert results_path("resnet18").parent == results_path()
