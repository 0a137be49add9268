"""Moving incidents whose fault the hub now sees differently, with as few changes of id as can be."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from apps.incidents.groups import Fingerprint, Problem, Recurrence
from apps.problems import grouping
from apps.problems.faults import VAGUE, Fault

Movers = dict[str, list[Recurrence]]  # by their new digest

# Of a fingerprint that an upgrade made for a problem, before its incidents were explained.
UNEXPLAINED = ""


def settle(problem: Problem, faults: Mapping[int, Fault]) -> list[Problem]:
    """Given new faults by incident. Returns the problems that changed, which the caller recounts."""
    members = list(problem.recurrences.filter(incident__in=faults).select_related("fingerprint").order_by("pk"))
    changed: dict[Fingerprint, Movers] = defaultdict(lambda: defaultdict(list))
    for member in members:
        (fault := faults[member.pk]).write_to(member)
        if fault.digest != member.fingerprint.digest:
            changed[member.fingerprint][fault.digest].append(member)
    for old, movers in changed.items():
        groups = sorted(movers.values(), key=len, reverse=True)
        if _holds_its_incidents(problem, old):
            _follow(old, groups, faults)
        else:
            _let_go(problem, groups, faults)
    for member in members:
        member.problem_id = member.fingerprint.problem_id
        member.save()
    gained = Counter(member.problem_id for member in members if member.problem_id != problem.pk)
    if gained and not problem.recurrences.exists():
        _redirect(problem, gained.most_common(1)[0][0])
    return list(Problem.objects.live().filter(pk__in=[*gained, problem.pk] if changed else []).order_by("pk"))


def _redirect(emptied: Problem, to: int) -> None:
    emptied.fingerprints.all().delete()
    emptied.merged_into_id, emptied.title, emptied.hub_title = to, "", ""
    emptied.save()


def _holds_its_incidents(problem: Problem, old: Fingerprint) -> bool:
    """To ignore or rename the failures that the hub cannot explain is not to say that they belong together.

    To resolve them is to say that they are fixed, which they would not be in a new problem.
    """
    if problem.state == Problem.State.RESOLVED:
        return True
    is_catch_all = old.kind in VAGUE and not old.is_narrow and old.origin_id == problem.pk and not problem.split_from_id
    return problem.grouping != Problem.Grouping.AUTOMATIC and not is_catch_all


def _follow(old: Fingerprint, groups: list[list[Recurrence]], faults: Mapping[int, Fault]) -> None:
    """They stay, and their problem takes on the new fault. A stray must not draw all runs like it, so it takes most."""
    takes_all = old.digest == UNEXPLAINED or old.problem.grouping == Problem.Grouping.OUTDATED
    size = old.recurrences.count()
    for group in groups:
        fault = faults[group[0].pk]
        if takes_all or 2 * len(group) > size:
            is_narrow = fault.kind in VAGUE or (old.is_narrow and not takes_all)
            same = {"origin_id": old.origin_id, "digest": fault.digest, "is_narrow": is_narrow}
            new = old.problem.fingerprints.filter(**same).first()
            new = new or old.problem.fingerprints.create(**same, kind=fault.kind, title=fault.title)
            for member in group:
                member.fingerprint = new


def _let_go(problem: Problem, groups: list[list[Recurrence]], faults: Mapping[int, Fault]) -> None:
    """If all leave, the largest group that has nowhere to go keeps the id."""
    is_vacant = problem.grouping == Problem.Grouping.AUTOMATIC and sum(map(len, groups)) == problem.recurrences.count()
    for member in (member for group in groups for member in group):
        if (home := grouping.home_of(fault := faults[member.pk])) is None:
            home = grouping.add_fingerprint(problem if is_vacant else grouping.new_problem(problem.project), fault)
            is_vacant = False
        member.fingerprint = home
