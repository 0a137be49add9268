"""An observation in words. The page, the API and the command all show these."""

import math
import re
from collections.abc import Iterator
from datetime import date

from apps.core.text import counted
from apps.shipping.observation import Finding, Lack, Observation, Period
from apps.shipping.statistics import Change
from apps.shipping.traffic import DAYS

NAMED_RELEASES = 3
SHORT_HASH = 7

# From here the note on bursts is worth reading.
BURSTY = 2

SEND_ALL = "Send all runs, over OTLP or with `ehub push --outcome`."
LACKS = {
    Lack.EARLIER_RUNS: (
        "No run is from before {release}, so there is no earlier rate. "
        "The release may be misspelt, or those runs are past the project's retention."
    ),
    Lack.RUNS_IN_ENVIRONMENT: "{release} has not run in {environment} yet, where the problem happened.",
    Lack.SETTLED_RUNS: "This problem's outcomes come late, and the runs of {release} are too new to have had theirs.",
    Lack.JUDGED_RUNS: "Only an outcome reveals this problem, and no run of {release} has been marked as passed yet.",
    Lack.EARLIER_PASSES: (
        "Only an outcome reveals this problem, and no earlier run was marked as passed, so it has no rate. "
        "Give outcomes to a random sample of runs, or add a check that finds it."
    ),
    Lack.TRAFFIC: f"Only failed runs were sent before {{release}}, so the problem has no earlier rate. {SEND_ALL}",
    Lack.LATER_TRAFFIC: f"Every run of {{release}} has failed, or only its failures were sent. {SEND_ALL}",
    Lack.EARLIER_HITS: (
        f"The problem has no rate before {{release}}: it is in none of the last {DAYS} days of earlier releases' runs."
    ),
    Lack.RECENT_HITS: "The problem had stopped in {stopped_in} already, so {release} cannot show what the fix did.",
}


def summary(seen: Observation) -> str:
    release = seen.traffic.release
    if seen.lack is Lack.RUNS:
        return f"No run has the release {release} yet. {_spelling_hint(seen)}"
    if seen.lack:
        return LACKS[seen.lack].format(release=release, environment=seen.environment, stopped_in=seen.stopped_in)
    assert seen.change
    assert seen.before
    assert seen.after
    lead = {
        Finding.IMPROVED: f"The problem is rarer since {release}",
        Finding.WORSENED: f"The problem is commoner since {release}",
        Finding.UNCLEAR: f"The runs do not yet show a change since {release}",
        Finding.CAME_BACK: f"The problem was gone at first, and came back in {seen.came_back_in}",
    }[seen.finding]
    return f"{lead}: {_share(seen.after)}, against {_share(seen.before)} before. {_ratio(seen.change)}"


def notes(seen: Observation) -> Iterator[str]:
    """What was left out of the comparison, and why."""
    traffic = seen.traffic
    if seen.change is None and seen.hits_since:
        yield f"The problem has happened {counted(seen.hits_since, 'time')} since the release."
    if traffic.after and traffic.release not in traffic.later:
        yield f"No run has the release {traffic.release} itself, so this counts those from {traffic.later[0]} on."
    if seen.change and seen.before and seen.after:
        yield from _comparison_notes(seen, seen.change, seen.before, seen.after)


def _comparison_notes(seen: Observation, change: Change, before: Period, after: Period) -> Iterator[str]:
    traffic = seen.traffic
    if seen.began_in:
        yield f"The problem began in {seen.began_in}, so the releases before that are left out."
    if seen.environment:
        yield f"Only runs in {seen.environment} count, where the problem happened most."
    if before.last_day > after.first_day:
        yield "Earlier releases have run beside it. Their runs count as before, whatever their date."
    if seen.measure.judged_only:
        yield "Only an outcome reveals this problem, so the rates are of the runs that passed or had it."
    if traffic.settled_before < date.max:
        day = f"{traffic.settled_before:%-d %b %Y}"
        yield f"Its outcomes come late, so the runs from {day} on are not counted yet."
    if unplaced := sum(cell.runs for cell in traffic.unplaced):
        yield f"Runs that name no release are left out: {unplaced:,} since this one."
    if change.dispersion >= BURSTY:
        yield f"It comes in bursts, so about {change.dispersion:,.0f} of its runs count as one piece of evidence."


def percent(share: float) -> str:
    return f"{100 * share:.{2 if share < 0.1 else 3}g}%" if share >= 1e-6 or not share else "<0.0001%"


def _share(period: Period) -> str:
    return f"{period.hits:,} of {counted(period.runs, 'run')} ({percent(period.rate)})"


def _ratio(change: Change) -> str:
    low, high = change.interval
    if math.isinf(high):
        return "There are too few runs for an interval."
    return f"With 95% confidence its rate is {_times(low)} to {_times(high)} times what it was."


def _times(ratio: float) -> str:
    return "0" if ratio < 0.005 else f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.2f}"


def _spelling_hint(seen: Observation) -> str:
    """Each release is spelt much like the next, so only a longer or shorter form of the same name is suggested."""
    release, known = seen.traffic.release, [*seen.traffic.earlier, *seen.traffic.later]
    if not known:
        return "The project's runs name no release; set `service.version`, or push them with `--tag release=…`."
    if like := next((name for name in reversed(known) if _is_in(release, name) or _is_in(name, release)), None):
        return f"Did you mean {like}?"
    return f"Runs have named {', '.join(known[::-1][:NAMED_RELEASES])}, the newest first."


def _is_in(short: str, long: str) -> bool:
    """As whole words, or as the beginning of a commit's hash."""
    part, whole = (re.sub(r"[\W_]+", ".", name.casefold()) for name in (short, long))
    return f".{part}." in f".{whole}." or (len(part) >= SHORT_HASH and whole.startswith(part))
