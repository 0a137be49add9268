"""A link that opens a tracker's form with the text filled in. The hub itself never calls the tracker."""

import re
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from apps.alerts import notices
from apps.core.inert import inert
from apps.incidents.groups import Problem
from apps.problems.links import JIRA_FORM
from apps.teams.models import Tracker

# Servers commonly refuse a request line of over 8 KB.
MAX_URL_LENGTH = 7000
TITLE_LENGTH = 120

# The form's path below the project's, and what it calls the title and the text.
FORMS: dict[str, tuple[str, str, str]] = {
    Tracker.GITHUB: ("/issues/new", "title", "body"),
    Tracker.GITLAB: ("/-/issues/new", "issue[title]", "issue[description]"),
    Tracker.JIRA: (JIRA_FORM, "summary", "description"),
}
BELOW_A_PROJECT = re.compile(r"(\.git|/-/.*|/issues(/new.*)?|/secure/.*)?/?$")


def new_ticket_url(problem: Problem) -> str | None:
    """The address may bring fields of its own, such as labels."""
    project = problem.project
    if not (project.tracker and project.tracker_url):
        return None
    (path, title, body), address = FORMS[project.tracker], urlsplit(project.tracker_url)
    form = address._replace(path=BELOW_A_PROJECT.sub("", address.path, count=1) + path, fragment="")
    notice = notices.of_problem(problem, in_full=True)
    lines = [f"- {line}" for line in notice.fact_lines]
    while True:
        text = "\n".join([f"Error Hub found this problem in {project}: {notice.link}", "", *lines])
        fields = dict(parse_qsl(address.query)) | {title: inert(problem.title, TITLE_LENGTH), body: text}
        url = form._replace(query=urlencode(fields, quote_via=quote)).geturl()
        if len(url) <= MAX_URL_LENGTH or not lines:
            return url
        lines.pop()
