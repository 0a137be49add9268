"""Reading a page as a person does, and traffic for the pages of runs."""

import html
import re
from collections import defaultdict
from datetime import timedelta
from itertools import count
from urllib.parse import urljoin

from django.utils import timezone
from django.utils.html import strip_tags

from tests.support.problems import crash
from tests.support.runs import run

numbers = count()


def said(page):
    main = re.sub(r"</(dt|dd|span|time|li|p|h\d)>|<title>.*?</title>", " ", page.text[page.text.index("<main") :])
    return re.sub(r" ([.,:])", r"\1", " ".join(html.unescape(strip_tags(main)).split()))


def link(page, words):
    """Where the first link that begins with these words leads."""
    found = re.search(rf'<a [^>]*href="([^"]*)"[^>]*>{re.escape(words)}', page.text.partition("<main")[2])
    return urljoin(page.request["PATH_INFO"], html.unescape(found[1]))


def traffic(outcome, how_many, days_ago=0, **tags):
    started_at = (timezone.now() - timedelta(days_ago)).isoformat()
    return [
        run(f"Order {n} is on its way.", goal=f"Find order {n}.", trace_id=f"t{n}", started_at=started_at)
        | {"outcome": outcome, "tags": tags}
        for n in (next(numbers) for _ in range(how_many))
    ]


def send_runs(api, *arguments, **options):
    """Returns their ids."""
    return api.ingest(traffic(*arguments, **options))["run_ids"]


def crashes(api, name, times=1, days_ago=0, **tags):
    """Sends runs that fail with an exception of this name, and returns their problem's id."""
    started_at = (timezone.now() - timedelta(days_ago)).isoformat()
    incidents = api.ingest([crash(f"{name}Error: no luck", tags, started_at=started_at) for _ in range(times)])
    return api.get(f"incidents/{incidents['incidents'][0]}")["problem"]


def press(client, page, label, **typed):
    """Sends the form of the button with this label as a browser would, and returns the page that follows."""
    button = rf"<button([^>]*)>{re.escape(label)}</button>"
    form = next(form for form in re.findall(r"<form.*?</form>", page.text, re.DOTALL) if re.search(button, form))
    sent = defaultdict(list)
    for field in [*re.findall(r'<input type="hidden"[^>]*>', form), re.search(button, form)[1]]:
        if found := re.search(r'name="([^"]*)" value="([^"]*)"', field):
            sent[found[1]].append(html.unescape(found[2]))
    return client.post(re.search(r'action="([^"]*)"', form)[1], sent | typed, follow=True)
