"""A run's tags, and the row that holds them."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated

from django.db.models import QuerySet
from pydantic import AfterValidator, BeforeValidator

from apps.core import keys, limits, prepared
from apps.core.types import Json
from apps.incidents import policies
from apps.incidents.shapes import Trajectory
from apps.redaction import redactor
from apps.redaction.placeholders import PLACEHOLDER
from apps.redaction.policy import RULES_VERSION
from apps.runs.models import TagSet
from apps.teams.models import Project

STANDARD = ("model", "release", "environment", "framework")
USER = "user"
NAME_LENGTH, VALUE_LENGTH = 64, 200

# What a run's metadata may call each.
USUAL_FIELDS = {
    "model": ("model", "model_name", "llm"),
    "release": ("release", "service.version", "app_version", "git_sha", "commit"),
    "environment": ("environment", "env", "deployment.environment.name", "deployment.environment"),
    USER: ("user_id", "userId", "user.id", "user"),
}

TOO_MANY = f"A run has more tags than the limit of {limits.MAX_TAGS}, and the rest were left out."
TOO_VARIED = (
    f"The project has passed the limit of {limits.MAX_TAG_SETS:,} combinations of tags, so a run kept only its "
    f"{', '.join(STANDARD)}. Do not send a tag whose value differs in every run."
)


def pairs(given: Json) -> dict[str, str]:
    """From an object, or from a list such as ["tier:gold", "beta"]. What is no short value is no tag."""
    if isinstance(given, list):
        split = (item.replace(":", "=", "=" not in item).partition("=") for item in given if isinstance(item, str))
        given = {name: value or True for name, _, value in split}
    items = given.items() if isinstance(given, dict) else ()
    spelled = ((name, json.dumps(value) if isinstance(value, int | float) else value) for name, value in items)
    # Not cut short, since the redactor would not know half a secret.
    short = ((n, v) for n, v in spelled if isinstance(v, str) and len(n) <= NAME_LENGTH and len(v) <= VALUE_LENGTH)
    lines = ((" ".join(name.split()), " ".join(value.split())) for name, value in short)
    return {name: value for name, value in lines if name and value}


def _listed(text: str) -> str:
    if not all(item.replace("=", ":").strip().strip(":").count(":") for item in text.split(",")):
        raise ValueError("must be NAME:VALUE, or several with commas between them")
    if not all(pairs([item]) for item in text.split(",")):
        raise ValueError(f"must have names of 1 to {NAME_LENGTH} characters, and values of 1 to {VALUE_LENGTH}")
    return text


def _not_the_user(name: str) -> str:
    if name == USER:
        raise ValueError("cannot be user, of which there are too many; filter the runs by user instead")
    return name


GroupedBy = Annotated[str, AfterValidator(_not_the_user)]
Tags = Annotated[dict[str, str], BeforeValidator(pairs)]
TagList = Annotated[str, AfterValidator(_listed)]


def in_list(text: str | None) -> dict[str, str]:
    return pairs(text.split(",")) if text else {}


def of_run(trajectory: Trajectory, stated: Mapping[str, str] | None) -> dict[str, str]:
    """What its sender states overrules what its file says."""
    fields = pairs(trajectory.metadata)
    usual = {tag: next(filter(None, map(fields.get, names)), None) for tag, names in USUAL_FIELDS.items()}
    found = pairs(usual | {"framework": trajectory.framework}) | pairs(trajectory.metadata.get("tags"))
    return found | dict(stated or {})


def tag_set(project: Project, tags: Mapping[str, str]) -> tuple[TagSet, list[str]]:
    """Also returns warnings. A combination is redacted when it is first seen, and again under a new policy."""
    standard = {name: tags[name] for name in STANDARD if name in tags}
    values = dict(list((standard | _anonymous(tags)).items())[: limits.MAX_TAGS])
    warnings = [TOO_MANY] * (len(values) < len(tags))
    sent = json.dumps([sorted(values.items()), RULES_VERSION]).encode() + policies.stored_bytes(project)
    digest = keys.keyed_digest(sent, "tags", project.pk)[:32]
    if known := _by_digest.first(project, digest):
        return known, warnings
    if values != standard and project.tag_sets.count() >= limits.MAX_TAG_SETS:
        return tag_set(project, standard)[0], [TOO_VARIED]
    fields = {"team_id": project.team_id, "values": redacted(project, values)}
    return project.tag_sets.get_or_create(digest=digest, defaults=fields)[0], warnings


@prepared.query
def _by_digest(project: Project, digest: str) -> QuerySet[TagSet]:
    return TagSet.objects.filter(project=project, digest=digest)


def redact_again(project: Project) -> None:
    for row in project.tag_sets.order_by("pk"):
        _change(row, redacted(project, row.values))


def hide(row: TagSet, text: str) -> bool:
    return _change(row, _through(partial(redactor.hide, texts=[text]), row.values))


def hidden(value: str, text: str) -> str:
    """As `hide` leaves one value."""
    return _through(partial(redactor.hide, texts=[text]), {"release": value})["release"]


def matching(project: Project, wanted: Mapping[str, str]) -> Sequence[int]:
    return list(project.tag_sets.filter(values__contains=wanted).values_list("pk", flat=True))


def _change(row: TagSet, values: dict[str, str]) -> bool:
    return values != row.values and bool(TagSet.objects.filter(pk=row.pk).update(values=values))


def redacted(project: Project, values: Mapping[str, str]) -> dict[str, str]:
    return _through(partial(redactor.redact, policy=policies.policy_of(project)), values)


def _through(operation: Callable[..., redactor.Redacted], values: Mapping[str, str]) -> dict[str, str]:
    done = operation([redactor.Field("tags", {name: value}) for name, value in values.items()], key=bytes(32)).values
    changed = zip(values, (next(iter(pair.items())) for pair in done), strict=True)
    return _anonymous({old if old in STANDARD else name: value for old, (name, value) in changed})


def _anonymous(values: Mapping[str, str]) -> dict[str, str]:
    """A placeholder's hash differs from run to run, and each would make a combination of its own."""
    return {PLACEHOLDER.sub(r"<\1>", name): PLACEHOLDER.sub(r"<\1>", value) for name, value in values.items()}
