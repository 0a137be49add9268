"""Reading a page as a person does, and traffic for the pages of runs."""

import html
import re
from datetime import timedelta
from itertools import count
from urllib.parse import urljoin

from django.utils import timezone
from django.utils.html import strip_tags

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
