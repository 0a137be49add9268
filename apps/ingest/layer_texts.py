"""The text of every layer of an incident, in a form that can be redacted again and written back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import BaseModel

from apps.fixes.drafts import Certificate, FixDraft
from apps.fixes.models import Experiment, Fix
from apps.incidents import diagnoses
from apps.incidents.models import Diagnosis, Incident, Layer, Note
from apps.incidents.notes import NoteDraft
from apps.teams.models import Team, Visibility


class ExperimentText(BaseModel):
    note: str | None
    certificate: Certificate | None


@dataclass(frozen=True)
class LayerText:
    layer: Layer
    shape: BaseModel
    write_back: Callable[[], None]
    is_shared: bool


def of(incident: Incident) -> list[LayerText]:
    texts = []
    for diagnosis in incident.diagnoses.select_related("team"):
        draft = diagnoses.as_draft(diagnosis)
        texts.append(LayerText(diagnosis, draft, partial(diagnoses.write, diagnosis, draft), _shared([diagnosis])))
    for fix in incident.fixes.select_related("team"):
        texts.append(_plain(FixDraft.model_construct(summary=fix.summary, change=fix.change), fix))
    for row in Experiment.objects.filter(fix__incident=incident).select_related("team", "fix"):
        texts.append(_plain(ExperimentText(note=row.note, certificate=row.certificate), row, row.fix))
    for note in incident.notes.select_related("team"):
        texts.append(_plain(NoteDraft.model_construct(text=note.text), note))
    return texts


def other_teams_incidents_written_on(team: Team) -> list[int]:
    written: dict[Any, str] = {Diagnosis: "incident", Fix: "incident", Note: "incident", Experiment: "fix__incident"}
    rows = (
        model.objects.filter(team=team).exclude(**{f"{path}__team": team}).values_list(path, flat=True)
        for model, path in written.items()
    )
    return sorted({incident for incidents in rows for incident in incidents})


def _plain(shape: BaseModel, layer: Layer, *within: Layer) -> LayerText:
    """For a layer that nothing is drawn from."""

    def write_back() -> None:
        fields = shape.model_dump(mode="json")
        for name, value in fields.items():
            setattr(layer, name, value)
        layer.save(update_fields=[*fields, "updated_at"])

    return LayerText(layer, shape, write_back, _shared([layer, *within]))


def _shared(layers: Iterable[Layer]) -> bool:
    return all(layer.visibility == Visibility.HUB for layer in layers)
