"""Results as JUnit XML, within the schema of Jenkins's xUnit plugin."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from errorhub_client.cases import Case
from errorhub_client.regression.results import Result, line

SUITE = "errorhub"
NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
ATTACHMENT = "[[ATTACHMENT|"  # Jenkins and GitLab take what follows for a file's path


def write(
    path: Path,
    results: Sequence[Result],
    off: Sequence[Case],
    properties: Mapping[str, str | None],
    seconds: float,
    error: str | None = None,
) -> None:
    """An `error` of the whole run is a test of its own, so that the report of a failed run is never green."""
    root = Element("testsuites")
    suite = _add(root, "testsuite", name=SUITE, timestamp=f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}")
    listed = _add(suite, "properties")
    for name, value in properties.items():
        if value:
            _add(listed, "property", name=name, value=value)
    for result in results:
        test = _add(suite, "testcase", classname=SUITE, name=result.name, time=f"{result.seconds:.3f}")
        said = [f"Warning: {warning}" for warning in result.warnings]
        if result.status == "passed":
            said = [result.summary, *result.details, *said]
        else:
            tag = "failure" if result.status == "regressed" else "error"
            _add(test, tag, "\n".join([result.summary, *result.details]), type=result.status, message=result.summary)
        if said:
            _add(test, "system-out", "\n".join(said))
    for case in off:
        test = _add(suite, "testcase", classname=SUITE, name=Result(case).name, time="0")
        _add(test, "skipped", message="The case is off.")
    if error:
        test = _add(suite, "testcase", classname=SUITE, name="ehub test", time="0")
        _add(test, "error", line(error), type="error", message=line(error))
    counts = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    suite.attrib |= {name: str(len(suite.findall(tag))) for name, tag in counts.items()} | {"time": f"{seconds:.3f}"}
    root.attrib |= {name: suite.attrib[name] for name in ("name", "tests", "failures", "errors", "time")}
    indent(root)
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree(root).write(path, "utf-8", xml_declaration=True)


def _add(parent: Element, tag: str, text: str = "", **attributes: str) -> Element:
    element = SubElement(parent, tag, {name: _plain(value) for name, value in attributes.items()})
    element.text = _plain(text)
    return element


def _plain(text: str) -> str:
    return NOT_XML.sub("\ufffd", text).replace(ATTACHMENT, "[[ ATTACHMENT|")
