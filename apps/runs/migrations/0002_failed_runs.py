import itertools
from typing import Any

from django.db import migrations

from apps.core.fields import new_uid
from apps.runs import identity, partitions

BATCH = 2000

TALLY = """
    INSERT INTO runs_tally
        (team_id, project_id, grain, start, tags_id, passed, failed, unknown, input_tokens, output_tokens, cost)
    SELECT team_id, project_id, grain, date_trunc(grain, happened_at, 'UTC'), tags_id, 0, count(*), 0, 0, 0, 0
    FROM runs_run, unnest(ARRAY['hour', 'day']) AS grain
    WHERE grain = 'day' OR happened_at > now() - interval '31 days'
    GROUP BY 1, 2, 3, 4, 5
"""


def add_runs(apps: Any, schema_editor: Any) -> None:
    """Each occurrence becomes a failed run."""
    run, text, tag_set = (apps.get_model("runs", name) for name in ("Run", "RunText", "TagSet"))
    digests = apps.get_model("ingest", "RunDigest").objects
    occurrences = apps.get_model("incidents", "Occurrence").objects.select_related("incident").order_by("pk")
    rows, tag_sets = occurrences.defer("incident__metadata", "incident__manifest").iterator(BATCH), dict[Any, int]()
    partitions.add_coming()
    while batch := list(itertools.islice(rows, BATCH)):
        digest_of = dict(digests.filter(incident__in={o.incident_id for o in batch}).values_list("incident", "digest"))
        runs = []
        for occurrence in batch:
            incident, arrived = occurrence.incident, occurrence.created_at
            owners = {"team_id": incident.team_id, "project_id": incident.project_id}
            if (tags := (incident.project_id, incident.framework)) not in tag_sets:
                values = {"framework": incident.framework[:200]} if incident.framework else {}
                tag_sets[tags] = tag_set.objects.create(**owners, digest=new_uid(), values=values).pk
            times = (incident.started_at, incident.ended_at)
            runs.append(
                run(
                    **owners,
                    created_at=arrived,
                    happened_at=min(occurrence.started_at or arrived, arrived),
                    key=identity.key_of(incident.project_id, occurrence.trace_id or new_uid()),
                    digest=digest_of.get(incident.pk, ""),
                    tags_id=tag_sets[tags],
                    step_count=incident.step_count,
                    duration_ms=abs(times[1] - times[0]).total_seconds() * 1000 if all(times) else None,
                    marks={"file": {"outcome": "failed", "by": "its upload", "at": arrived.isoformat()}},
                    outcome="failed",
                    source="file",
                    incident=incident,
                    occurrence_id=occurrence.pk,
                )
            )
        text.objects.bulk_create(
            text(
                run=new,
                **{name: getattr(new, name) for name in ("team_id", "project_id", "created_at", "outcome")},
                remarks={"trace_id": occurrence.trace_id},
                rules_version=occurrence.incident.rules_version,
                teaches=True,
            )
            for new, occurrence in zip(run.objects.bulk_create(runs), batch, strict=True)
        )


class Migration(migrations.Migration):
    dependencies = [("runs", "0001_initial"), ("ingest", "0005_runs")]

    operations = [
        migrations.RunPython(add_runs, migrations.RunPython.noop),
        migrations.RunSQL(TALLY, migrations.RunSQL.noop),
    ]
