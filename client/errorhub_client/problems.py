"""The part of `Client` that is about problems."""

from collections.abc import Iterator, Mapping, Sequence
from typing import cast

from errorhub_client.connection import Connection, as_id, given
from errorhub_client.problem_shapes import Brief, Comment, Order, Problem, ProblemDetails, Regrouping, StateFilter
from errorhub_client.shapes import Diagnosis, Json
from errorhub_client.tags import listed

# Kinds of problem.
VAGUE = ("unknown", "first_change", "diagnosed")
VAGUE_NOTE = (
    "The hub has found no cause for these runs, so they may have little in common. "
    "To tell them apart, send passed runs of similar requests or what was expected, or add checks."
)


class ProblemRoutes(Connection):
    def problems(
        self,
        *,
        project: str | None = None,
        state: StateFilter | None = None,
        search: str | None = None,
        kind: str | None = None,
        tags: Mapping[str, str] | None = None,
        since: str | None = None,
        new_since: str | None = None,
        order: Order | None = None,
        assignee: str | None = None,
    ) -> Iterator[Problem]:
        """Of the whole team and the last seen first, unless you ask otherwise.

        `search` is words of the title. `since` is about when it was last seen, and `new_since` when it was first.
        `assignee` is an address, `me` or `nobody`.
        """
        only = {"project": project, "state": state, "q": search, "kind": kind, "tag": listed(tags)}
        return self._pages("problems", **only, since=since, new_since=new_since, order=order, assignee=assignee)

    def problem(self, problem: str) -> Problem:
        """The id of one that was merged gives the problem that it is part of."""
        return cast(Problem, self.request("GET", _path(problem)))

    def problem_details(self, problem: str) -> ProblemDetails:
        return cast(ProblemDetails, self.request("GET", f"{_path(problem)}/details"))

    def resolve_problems(self, *problems: str, release: str | None = None, fix: str | None = None) -> list[Problem]:
        """From now, or in a release. All of them, or none."""
        return self._change(problems, state="resolved", release=release, fix=fix and as_id(fix))

    def ignore_problems(self, *problems: str, until: str | None = None, until_it_grows: bool = False) -> list[Problem]:
        """For good, unless until an ISO date or time, or until it grows."""
        return self._change(problems, state="ignored", until=until, until_it_grows=until_it_grows)

    def reopen_problems(self, *problems: str) -> list[Problem]:
        return self._change(problems, state="open")

    def undo_decision(self, problem: str) -> Problem:
        """Takes back the latest decision to resolve, ignore or reopen it."""
        return cast(Problem, self.request("DELETE", f"{_path(problem)}/decision"))

    def rename_problem(self, problem: str, title: str) -> Problem:
        """An empty title gives the hub's back."""
        return cast(Problem, self.request("PATCH", _path(problem), {"title": title}))

    def assign_problems(self, *problems: str, to: str | None = "me") -> list[Problem]:
        """To a member's address, or to nobody."""
        return self._change(problems, assignee=to or "")

    def link_ticket(self, problem: str, url: str) -> Problem:
        """An empty one takes the link away."""
        return cast(Problem, self.request("PATCH", _path(problem), {"ticket": url}))

    def comments(self, problem: str) -> Iterator[Comment]:
        """Newest first."""
        return self._pages(f"{_path(problem)}/comments")

    def add_comment(self, problem: str, text: str) -> Comment:
        return cast(Comment, self.request("POST", f"{_path(problem)}/comments", {"text": text}))

    def edit_comment(self, comment: str, text: str) -> Comment:
        return cast(Comment, self.request("PATCH", f"comments/{as_id(comment)}", {"text": text}))

    def delete_comment(self, comment: str) -> None:
        self.request("DELETE", f"comments/{as_id(comment)}")

    def problem_brief(self, problem: str) -> Brief:
        return cast(Brief, self.request("GET", f"{_path(problem)}/brief"))

    def diagnose_problem(self, problem: str, explanation: str) -> Diagnosis:
        """Writes one confirmed diagnosis for the whole problem."""
        return cast(Diagnosis, self.request("PUT", f"{_path(problem)}/diagnosis", {"explanation": explanation}))

    def confirm_for_problem(self, problem: str, diagnosis: str) -> Diagnosis:
        """Confirms a diagnosis of one of its incidents for the whole problem."""
        return cast(Diagnosis, self.request("PUT", f"{_path(problem)}/diagnosis", {"diagnosis": as_id(diagnosis)}))

    def clear_problem_diagnosis(self, problem: str) -> None:
        """It stays with its own incident."""
        self.request("DELETE", f"{_path(problem)}/diagnosis")

    def merge_problems(self, problem: str, *others: str) -> Problem:
        """The others become part of the first."""
        return cast(Problem, self.request("POST", f"{_path(problem)}/merge", {"problems": [*map(as_id, others)]}))

    def undo_merge(self, problem: str, merge: str) -> list[Problem]:
        """`merge` is an id from its details. Returns the problem, and then those that are on their own again."""
        return cast(list[Problem], self.request("DELETE", f"{_path(problem)}/merges/{as_id(merge)}")["results"])

    def split_problem(self, problem: str, *incidents: str) -> Problem:
        """Moves these incidents to a new problem, and returns that."""
        return cast(Problem, self.request("POST", f"{_path(problem)}/split", {"incidents": [*map(as_id, incidents)]}))

    def undo_split(self, problem: str) -> Problem:
        """Given the problem that a split made. Returns the one that its incidents went back to."""
        return cast(Problem, self.request("DELETE", f"{_path(problem)}/split"))

    def regrouping(self, *, project: str | None = None) -> Regrouping:
        """What would become of the problems that an earlier release of the hub grouped by request."""
        return cast(Regrouping, self.request("GET", "regrouping", project=project))

    def regroup(self, *, project: str | None = None) -> Regrouping:
        return cast(Regrouping, self.request("POST", "regrouping", project=project))

    def keep_grouping(self, *, project: str | None = None) -> None:
        """Declines the offer to regroup."""
        self.request("DELETE", "regrouping", project=project)

    def _change(self, problems: Sequence[str], **change: Json) -> list[Problem]:
        body = given(problems=[*map(as_id, problems)], **change)
        return cast(list[Problem], self.request("PATCH", "problems", body)["results"])


def _path(problem: str) -> str:
    return f"problems/{as_id(problem)}"
