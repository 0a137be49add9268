"""A command to try a file of recognisers before the hub is given it."""

import secrets
from pathlib import Path, PurePosixPath
from typing import BinaryIO

import click
from django.conf import settings

from apps.core import json_text
from apps.core.errors import Refusal, SetupError
from apps.core.text import counted
from apps.incidents import privacy
from apps.ingest.formats import detect
from apps.ingest.formats.archives import File
from apps.redaction import redactor
from apps.redaction.errors import RedactionFailed
from apps.redaction.extract.walk import Walker
from apps.redaction.policy import Policy, Profile
from apps.redaction.redactor import Field
from errorhub.commands.output import print_table


@click.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, resolve_path=True, path_type=Path))
@click.option("--sample", type=click.File("rb"), help="Text or a file of runs to try them on; - reads standard input.")
@click.option("--profile", type=click.Choice([Profile.SECRETS.value, Profile.STANDARD.value]), default="standard")
def recognizers(file: Path | None, sample: BinaryIO | None, profile: str) -> None:
    """Check a Presidio YAML file, by default ERRORHUB_RECOGNIZERS, and show what it hides. Nothing is stored."""
    if not (file := file or settings.RECOGNIZERS):
        raise SetupError("Name a file of recognisers, or set ERRORHUB_RECOGNIZERS.")
    settings.RECOGNIZERS = file
    print_table(
        ["recogniser", "hides as", "least score", "context words"],
        [[one.name, one.entity, one.threshold, len(one.context)] for one in redactor.configured_recognizers()],
    )
    if sample:
        runs, key, policy = _runs_in(sample), secrets.token_bytes(32), Policy(Profile(profile))
        lines = _redacted_lines(runs, key, policy)
        settings.RECOGNIZERS = None
        usual = set(_redacted_lines(runs, key, policy))
        changed = [line for line in lines if line not in usual]
        click.echo("\n".join(["", *changed, f"The file changes {counted(len(changed), 'line')} of the sample."]))


def _runs_in(sample: BinaryIO) -> list[list[Field]]:
    data = sample.read()
    try:
        runs = detect.read_files([File(PurePosixPath("sample"), data)], keep_passed=True).runs
    except Refusal:  # no run, so it is tried as plain text
        return [[Field("output", json_text.decode(data, "The sample"))]]
    return [[Field(name, getattr(shape, name)) for shape, name in privacy.free_fields([run])] for run in runs]


def _redacted_lines(runs: list[list[Field]], key: bytes, policy: Policy) -> list[str]:
    try:
        values = [redactor.redact(fields, key=key, policy=policy).values for fields in runs]
    except RedactionFailed as failure:
        raise SetupError(f"{failure} An upload of this sample would be held.") from None
    leaves = Walker(read_json=False).leaves(Field("", [value for run in values for value in run]))
    return list(dict.fromkeys(line for leaf in leaves for line in leaf.text.splitlines()))
