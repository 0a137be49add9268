"""Runs, reports and files for tests."""

import io
import json
import random
import string
import tarfile
import zipfile


def trajectory(*events, trace_id="trace_1", **fields):
    events = [{"output": event} if isinstance(event, str) else event for event in events or ["it timed out"]]
    numbered = [{"trace_id": trace_id, "event_id": f"evt_{i}", "step_index": i, **e} for i, e in enumerate(events)]
    return {"trace_id": trace_id, "events": numbered, **fields}


def run(*events, report=None, **fields):
    return {"trajectory": trajectory(*events, **fields)} | ({"report": report} if report else {})


def report(summary="It guessed the currency.", step=0, **fields):
    return {"trace_id": "trace_1", "summary": summary, "root_cause_step_index": step, **fields}


def finding(mode="planning.inefficient_plan", **fields):
    family, name = mode.split(".")
    return {"failure_mode": {"mode_id": mode, "name": name, "family": family, "description": "A mode."}, **fields}


def heuristic_report():
    findings = [finding(step_index=0, evidence=["loop signal"], suggestion="Add loop detection.")]
    metadata = {"analyzer": "HeuristicAnalyzer"}
    return report("Likely a loop.", findings=findings, suggestions=["Add loop detection."], metadata=metadata)


def fake_key(seed=0):
    """Built here, so that no file of the project holds something that looks like a credential."""
    return "ghp" + "_" + "".join(random.Random(seed).choices(string.ascii_letters + string.digits, k=36))


def png(size=2000):
    return b"\x89PNG\r\n\x1a\n" + random.Random(1).randbytes(size)


def as_bytes(content):
    return content if isinstance(content, bytes) else json.dumps(content).encode()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return buffer.getvalue()


def tarred(files, compression=""):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, content in files.items():
            member = content if isinstance(content, tarfile.TarInfo) else tarfile.TarInfo(name)
            data = b"" if member is content else as_bytes(content)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()
