import io
import zipfile

from errorhub_client import folders, sources
from errorhub_client.cli import output


def test_a_folder_stands_for_its_runs_and_a_bundle_is_one_of_them(tmp_path):
    names = ["a.json", "b.JSONL.gz", "notes.md", "._a.json", ".git/c.json", "deep/b1/trajectory.json"]
    for name in [*names, "deep/b1/report.json", "deep/b1/artifacts/log.json", "deep/b1/README.md"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("{}")
    (tmp_path / "deep/b1/artifacts/link").symlink_to(tmp_path / "notes.md")
    found = sources.find([tmp_path, tmp_path / "a.json"])
    assert [str(path.relative_to(tmp_path)) for path in found] == ["a.json", "b.JSONL.gz", "deep/b1"]
    packed = zipfile.ZipFile(io.BytesIO(sources.read(found[2])))
    assert packed.namelist() == ["artifacts/log.json", "report.json", "trajectory.json"]


def test_a_pulled_artifact_stays_inside_its_bundle(tmp_path):
    paths = ["logs/run.log", "../../../outside", str(tmp_path / "absolute"), "x" * 300]
    bundle = {
        "manifest": {"artifacts": [{"path": path, "text": "é\r\n"} for path in paths]},
        "trajectory": {"events": []},
    }
    folder = folders.write(bundle, "abc", tmp_path / "into")
    written = sorted(str(path.relative_to(folder)) for path in tmp_path.rglob("*") if path.is_file())
    assert written == ["artifacts/logs/run.log", "manifest.json", "trajectory.json"]
    assert (folder / "artifacts/logs/run.log").read_bytes() == "é\r\n".encode()


def test_text_from_the_hub_cannot_steer_the_terminal(capsys):
    output.show(output.text("\x1b]0;title\x07[bold]a[/bold] :smile:"))
    assert capsys.readouterr().out == "\ufffd]0;title\ufffd[bold]a[/bold] :smile:\n"


def test_a_log_that_lies_in_several_files_is_one_upload(tmp_path):
    names = ["talk/base_state.json", "talk/events/event-00000-a.json", "talk/workspace/key.pem"]
    for name in [*names, "task/api_conversation_history.json", "task/ui_messages.json", "costs.csv", "a.traj"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("{}")
    found = sources.find([tmp_path])
    assert [path.name for path in found] == ["a.traj", "talk", "task"]
    assert zipfile.ZipFile(io.BytesIO(sources.read(found[1]))).namelist() == [
        n.removeprefix("talk/") for n in names[:2]
    ]
