"""A project, seen as a Hugging Face dataset repository with one folder for each bundle."""

import hashlib
import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePosixPath

from django.db.models import Count, Exists, Max, OuterRef, QuerySet, Sum

from apps.fixes.models import Experiment, Fix
from apps.fixes.overview import overview
from apps.incidents.drafts import State
from apps.incidents.models import Artifact, Diagnosis, Incident
from apps.ingest import bundle_names, export
from apps.ingest.models import BundleName
from apps.teams.models import Project, Team

WITHOUT_STEPS = ["diagnoses.json", "fixes.json"]
ALWAYS_PRESENT = ["manifest.json", "trajectory.json", *WITHOUT_STEPS]

# Windows refuses these in a file name, and every placeholder has two of them.
UNPORTABLE = str.maketrans(dict.fromkeys('<>:"|?*' + "".join(map(chr, range(32))), "_"))


@dataclass(frozen=True)
class Repository:
    project: Project
    reader: Team

    @property
    def incidents(self) -> QuerySet[Incident]:
        return Incident.objects.listed_for(self.reader).filter(project=self.project)

    def revision(self) -> str:
        """Clients keep what they pulled under this, so it changes with anything that the reader can see."""
        within = {"incident__in": self.incidents}
        tables = [
            self.incidents,
            BundleName.objects.visible_to(self.reader).filter(**within),
            Diagnosis.objects.visible_to(self.reader).filter(**within),
            Fix.objects.visible_to(self.reader).filter(**within),
            Experiment.objects.visible_to(self.reader).filter(fix__incident__in=self.incidents),
        ]
        state = [rows.aggregate(Count("pk"), Sum("pk"), Max("updated_at")) for rows in tables]
        return hashlib.sha256(repr((self.reader.pk, state)).encode()).hexdigest()[:40]

    def paths(self, after: str, limit: int) -> tuple[list[str], str | None]:
        """The files of the next `limit` incidents, and the `after` that continues the list."""
        reports = (
            Diagnosis.objects.visible_to(self.reader).filter(incident=OuterRef("pk")).exclude(state=State.REJECTED)
        )
        page = self.incidents.filter(uid__gt=after).order_by("uid").annotate(has_report=Exists(reports))
        rows = list(page.values_list("pk", "uid", "has_report")[:limit])
        within = {"incident__in": [pk for pk, _, _ in rows]}
        folders, artifacts = defaultdict(list), defaultdict(list)
        for pk, path in BundleName.objects.visible_to(self.reader).filter(**within).values_list("incident", "path"):
            folders[pk].append(path)
        for pk, path in Artifact.objects.filter(**within, text__isnull=False).values_list("incident", "path"):
            artifacts[pk].append(_artifact_file(path))
        paths = [
            f"{folder}/{file}"
            for pk, uid, has_report in rows
            for folder in folders.get(pk) or [bundle_names.default_path(uid)]
            for file in [*ALWAYS_PRESENT, *(["report.json"] if has_report else []), *artifacts[pk]]
        ]
        return paths, rows[-1][1] if len(rows) == limit else None

    def read(self, path: PurePosixPath) -> bytes | None:
        for folder in path.parents:
            if incident := self._incident_at(str(folder)):
                return self._file(incident, folder.name, str(path.relative_to(folder)))
        return None

    def _incident_at(self, folder: str) -> Incident | None:
        names = BundleName.objects.visible_to(self.reader).filter(project=self.project, path=folder)
        named = self.incidents.filter(bundle_names__in=names).first()
        if named or not folder.startswith(bundle_names.DEFAULT_PREFIX):
            return named
        return self.incidents.filter(uid=folder.removeprefix(bundle_names.DEFAULT_PREFIX)).first()

    def _file(self, incident: Incident, bundle_id: str, name: str) -> bytes | None:
        if name in (*ALWAYS_PRESENT, "report.json"):
            if name in WITHOUT_STEPS:
                parts = export.layers(overview(incident, self.reader), self.reader)
            else:
                parts = export.bundle(incident, self.reader, bundle_id)
            part = parts[name.removesuffix(".json")]
            return None if part is None else json.dumps(part, ensure_ascii=False, indent=2).encode()
        texts = incident.artifacts.values_list("path", "text")
        return next((text.encode() for path, text in texts if text is not None and _artifact_file(path) == name), None)


def _artifact_file(path: str) -> str:
    return f"artifacts/{path.translate(UNPORTABLE)}"
