"""Teams and projects by name."""

import re
from unicodedata import normalize

from django.db.models import Q, QuerySet
from django.utils.text import slugify

from apps.core import keys, locks, prepared
from apps.core.errors import Conflict, Invalid
from apps.teams.models import Project, Team

# Hugging Face's clients refuse other names, and TEAM/PROJECT is their repository id.
SLUG = re.compile(r"(?!.*--)[a-z0-9]([a-z0-9_-]{0,46}[a-z0-9])?")
SLUG_RULE = "up to 48 letters and digits, with single hyphens or underscores between them"

# A shorter term counts only as a whole word of a name: `run` is not what `runs` shows.
MIN_PART_OF_WORD = 5


class ProjectDeleted(Conflict):
    def __init__(self, project: Project) -> None:
        super().__init__(f"The project {project} is being deleted, so it takes nothing new.")


def slug(name: str) -> str:
    if not SLUG.fullmatch(name.lower()):
        raise Invalid(f"{name!r} cannot name a team or project: use {SLUG_RULE}.")
    return name.lower()


def split_name(name: str) -> tuple[str, str]:
    if name.count("/") != 1:
        raise Invalid(f"A project is named TEAM/PROJECT, such as acme/support-bot, not {name!r}.")
    team, project = name.split("/")
    return slug(team), slug(project)


def without_term(name: str, term: str) -> str:
    """A project's name with `hidden` in place of the term, as `blue-heron` or `blueheron` spell `Blue Heron`."""
    words = [
        slugify(word) for word in re.findall(r"[^\W_](?:[^\W_]|['’])*", re.sub(r"\\[nrt]", " ", normalize("NFC", term)))
    ]
    pattern, length = "[-_]*".join(words), sum(map(len, words))
    if length < MIN_PART_OF_WORD:
        pattern = f"(?<![a-z0-9]){pattern}(?![a-z0-9])"
    return re.sub(pattern, "hidden", name) if length > 1 and all(words) else name  # a name cannot spell other scripts


def name_digest(team: Team, project: str) -> str:
    """A former name is kept only in this form, since it may be the very word that was hidden."""
    return keys.keyed_digest(project.encode(), "project name", team.first_slug or team.slug)[:32]


def live(team: Team) -> QuerySet[Project]:
    return team.projects.filter(deleted_at=None).order_by("slug")


def find(name: str, reader: Team | None = None) -> Project | None:
    """By its or its team's former name too, but only for that team. Without a reader, it is the operator who asks."""
    team, project = split_name(name)
    rows = Project.objects.select_related("team")
    if current := rows.filter(team__slug=team, slug=project).first():
        return current
    owner = Team.objects.filter(Q(slug=team) | Q(former_slugs__contains=[team])).first()
    if owner is None or reader not in (None, owner):
        return None
    return rows.filter(Q(slug=project) | Q(former_names__contains=[name_digest(owner, project)]), team=owner).first()


def get(name: str) -> Project:
    if project := find(name):
        return project
    raise Invalid(f"There is no project {name}; `errorhub token {name}` creates it.")


def lock(project: Project, *, shared: bool = False) -> Project:
    """The current row. A change to a project locks it alone, and whatever adds to it shares the lock."""
    locks.lock("project", project.pk, shared=shared)
    if current := _current.first(project.pk):
        return current
    raise ProjectDeleted(project)


@prepared.query
def _current(pk: int) -> QuerySet[Project]:
    return Project.objects.select_related("team").filter(pk=pk, deleted_at=None)
