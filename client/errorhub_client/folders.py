"""Writes a bundle as the folder that AgentDebugX opens."""

import json
import shutil
import tempfile
from pathlib import Path

from errorhub_client.shapes import JsonObject

PARTS = ("manifest", "trajectory", "report", "diagnoses", "fixes", "hub_records")


def write(bundle: JsonObject, incident: str, into: Path) -> Path:
    """The folder appears whole or not at all, in place of an earlier copy."""
    into.mkdir(parents=True, exist_ok=True)
    folder = into / Path(f"bundle_{incident}").name
    with tempfile.TemporaryDirectory(prefix=".", dir=into) as scratch:
        new = Path(scratch, "new")
        new.mkdir()
        for part in PARTS:
            if bundle.get(part):
                (new / f"{part}.json").write_text(json.dumps(bundle[part], ensure_ascii=False, indent=2), "utf-8")
        for artifact in bundle["manifest"].get("artifacts", []):
            _write_artifact(artifact, (new / "artifacts").resolve())
        if folder.exists():
            shutil.rmtree(folder)
        return new.rename(folder)


def _write_artifact(artifact: JsonObject, folder: Path) -> None:
    """Its path is another sender's text. One that cannot be a file here is still whole in the manifest."""
    try:
        path = (folder / artifact["path"]).resolve()
        if artifact.get("text") is not None and folder in path.parents:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(artifact["text"].encode())
    except (OSError, ValueError):
        pass
