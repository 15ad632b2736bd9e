import subprocess

from shallowlib.runs import provenance


def test_a_commit_is_dirty_when_the_code_has_changed_and_not_when_a_result_has(tmp_path, monkeypatch):
    def git(*arguments):
        settings = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "commit.gpgsign=false",
        ]
        return subprocess.check_output(["git", *settings, *arguments], cwd=tmp_path, text=True).strip()

    code, result = tmp_path / "shallowlib" / "models.py", tmp_path / "results" / "run.json"
    for path in (code, result):
        path.parent.mkdir()
        path.write_text("1")
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")
    monkeypatch.setattr(provenance, "project_root", lambda: tmp_path)

    result.write_text("2")
    assert provenance.provenance()["commit"] == git("rev-parse", "HEAD")
    code.write_text("2")
    assert provenance.provenance()["commit"] == git("rev-parse", "HEAD") + "-dirty"
