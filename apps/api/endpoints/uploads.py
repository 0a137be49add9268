from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from pydantic import Field
from rest_framework import serializers

from apps.api.base import Endpoint, operation
from apps.core import bodies, limits
from apps.incidents.drafts import Strict
from apps.ingest import progress
from apps.ingest.bundle import Bundle
from apps.ingest.fates import Fate
from apps.ingest.formats import detect, multipart
from apps.ingest.formats.reading import Reading
from apps.ingest.models import Upload
from apps.runs import tags
from apps.runs.outcomes import Outcome
from apps.teams.models import Visibility
from apps.usecases.uploads import accept_upload, noting_a_refusal, retry_upload

FILES = {
    "application/json": Bundle,
    "application/octet-stream": OpenApiTypes.BINARY,
    "multipart/form-data": {"type": "object", "properties": {"file": {"type": "string", "format": "binary"}}},
}
FORMATS = "How many runs were read as each format, skipped ones included."


class Wait(Strict):
    wait: float = Field(
        0, ge=0, description=f"Seconds to wait for the end, at most {limits.MAX_WAIT_SECONDS}. It may return earlier."
    )


class UploadOptions(Wait):
    confirmed: bool = Field(False, description="Your team stands by the diagnosis that comes with each run.")
    visibility: Visibility | None = Field(None, description="Defaults to the project's setting.")
    outcome: Outcome | None = Field(None, description="It overrules the file. With neither, a run has failed.")
    tag: tags.TagList | None = Field(None, description="NAME:VALUE, or several with commas between them.")


class UploadFilter(Strict):
    refused: bool = Field(False, description="List the named files that were refused, in place of the others.")


class ConvertOptions(Strict):
    keep_passed: bool = Field(False, description="Also return the runs that their file marks as passed.")


class UploadSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="upload.uid")
    status = serializers.ChoiceField(list(progress.Status))
    name = serializers.CharField(source="upload.name", help_text="From the header `X-File-Name`, redacted.")
    refusal = serializers.CharField(source="upload.refusal", help_text="Empty unless it is `refused`.")
    fates = serializers.DictField(child=serializers.IntegerField(), help_text=f"Its runs by {', '.join(Fate)}.")
    visibility = serializers.ChoiceField(Visibility.choices, source="upload.visibility", help_text="Of new incidents.")
    formats = serializers.DictField(source="upload.formats", child=serializers.IntegerField(), help_text=FORMATS)
    runs = serializers.IntegerField(help_text="Those that failed, or may yet turn out to have.")
    skipped_runs = serializers.IntegerField(help_text="The others. They make no incident, and count in the rates.")
    run_ids = serializers.ListField(child=serializers.CharField(), help_text="Of both kinds, once they are stored.")
    refused_records = serializers.IntegerField(source="upload.refused_records", help_text="`warnings` says where.")
    incidents = serializers.ListField(child=serializers.CharField(), help_text="In the order of the failed runs.")
    warnings = serializers.ListField(child=serializers.CharField())
    redactions = serializers.DictField(child=serializers.IntegerField(), help_text="Distinct hidden values, by type.")
    created_at = serializers.DateTimeField(source="upload.created_at")


class ConversionSerializer(serializers.Serializer[Any]):
    bundles = serializers.ListField(child=serializers.DictField())
    formats = serializers.DictField(child=serializers.IntegerField(), help_text=FORMATS)
    warnings = serializers.ListField(child=serializers.CharField())


def read_runs(request: HttpRequest, *, keep_passed: bool = False) -> Reading:
    body = bodies.read(request)
    if request.content_type == "multipart/form-data":
        return detect.read_files(multipart.files(body, request.META), keep_passed=keep_passed)
    return detect.read_body(body, keep_passed=keep_passed)


class Uploads(Endpoint):
    @operation(UploadSerializer, many=True, query=UploadFilter, operation_id="uploads_list")
    def get(self) -> object:
        """Your team's uploads, newest first. Each trace that had failed when it came over OTLP is one."""
        uploads = self.actor.team.uploads
        wanted = uploads.exclude(refusal="") if self.query(UploadFilter).refused else uploads.filter(refusal="")
        return progress.of_uploads(self.page(wanted))

    @operation(UploadSerializer, 202, query=UploadOptions, request=FILES)
    def post(self) -> object:
        """Upload runs, in any format that the hub reads: as JSON, JSON Lines, CSV, Parquet, zip or tar."""
        options, name = self.query(UploadOptions), bodies.file_name(self.request._request)
        with noting_a_refusal(self.actor, self.project, name):
            upload = accept_upload(
                self.actor,
                self.project,
                read_runs(self.request._request, keep_passed=True),
                name=name,
                visibility=options.visibility,
                confirmed=options.confirmed,
                outcome=options.outcome,
                tags=tags.in_list(options.tag),
            )
        return progress.follow(upload, options.wait)


class OneUpload(Endpoint):
    @operation(UploadSerializer, query=Wait)
    def get(self, id: str) -> object:
        """Follow an upload until it is `ready` or `held`."""
        upload = get_object_or_404(Upload, team=self.actor.team, uid=id)
        return progress.follow(upload, self.query(Wait).wait)


class UploadRetry(Endpoint):
    @operation(UploadSerializer, 202, request=None)
    def post(self, id: str) -> object:
        """Queue an upload's held runs again."""
        upload = get_object_or_404(Upload, team=self.actor.team, uid=id)
        retry_upload(self.actor, upload)
        return progress.follow(upload)


class Convert(Endpoint):
    writes = False

    @operation(ConversionSerializer, query=ConvertOptions, request=FILES)
    def post(self) -> object:
        """Read a file as an upload would, and return its runs as bundles. Nothing is redacted or stored."""
        reading = read_runs(self.request._request, keep_passed=self.query(ConvertOptions).keep_passed)
        bundles = [run.bundle.as_json() for run in reading.runs]
        return {"bundles": bundles, "formats": reading.formats, "warnings": reading.left_out + reading.warnings}
