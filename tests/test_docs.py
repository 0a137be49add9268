"""The manual points only at what exists."""

import re
from pathlib import Path

import pytest

from apps.ingest.formats import registry
from tests.support.samples import only_run, outline

ROOT = Path(__file__).parents[1]
README, DOCS = ROOT / "README.md", sorted((ROOT / "docs").glob("*.md"))

CODE_BLOCK = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
RELATIVE_LINK = re.compile(r"\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)")
SOURCE_PATH = re.compile(r"(?<![\w/.-])(?:apps|client|deploy|errorhub|examples|tests)/[\w./-]*\w")
MODULE = re.compile(r"python -m ([\w.]+)")

each_page = pytest.mark.parametrize("page", [README, *DOCS], ids=lambda page: page.name)


def prose(page):
    return CODE_BLOCK.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_and_anchors_resolve(page):
    def resolves(path, anchor):
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [link for link in RELATIVE_LINK.findall(prose(page)) if not resolves(*link)] == []


@each_page
def test_named_files_exist(page):
    text = page.read_text()
    paths = SOURCE_PATH.findall(text) + [module.replace(".", "/") + ".py" for module in MODULE.findall(text)]
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_readmes_table_lists_every_page():
    listed = re.findall(r"^\| \[.+?\]\(docs/(\S+)\)", README.read_text(), re.MULTILINE)
    assert sorted(listed) == [page.name for page in DOCS]


def test_the_manual_lists_every_format():
    listed = set(re.findall(r"^\| ([^|]+) \|", (ROOT / "docs/formats.md").read_text(), re.MULTILINE))
    assert {format.name for format in registry.formats()} - listed == set()


def test_the_manuals_reader_works_in_thirty_lines(monkeypatch):
    file, code = re.findall(r"^```\w+\n(.*?)^```", (ROOT / "docs/readers.md").read_text(), re.MULTILINE | re.DOTALL)
    exec(code, reader := {})
    formats = reader["FORMATS"] + registry.formats()
    monkeypatch.setattr(registry, "formats", lambda: formats)
    kinds = [kind for _, kind, _ in outline(only_run(file.encode()))]
    assert (kinds, len(code.splitlines())) == (["agent.step", "reflection", "tool.call", "failed", "agent.step"], 30)
