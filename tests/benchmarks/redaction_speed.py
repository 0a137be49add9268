"""The standard profile against an earlier commit or stock Presidio, and how its time grows with the input."""

import json
import logging
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean

from threadpoolctl import threadpool_limits

from apps.core.gc_tuning import collect_rarely
from apps.core.types import JsonObject
from apps.redaction.redactor import warm_up
from tests.benchmarks import corpora
from tests.benchmarks.redaction_common import arguments, redact_events, step_texts

Events = list[JsonObject]

SMALL = 100_000  # characters; the large input is ten times this

# Each is repeated to make one line. They open what they never close, or make one rule start again and again.
HOSTILE = [
    *("a", "7", " ", "1 ", "1.", "a.", "a@", "a:", "\\", "%40", '"', '{"a":', "[", "<a>", "Aa ", "sk-", "eyJ", "://a:"),
    *(
        "password=",
        "token=",
        "password='",
        "<password>",
        "token ",
        "curl ",
        "Cookie: a=",
        "born ",
        "data:,",
        "call 5550132 ",
    ),
    *("a:b@tcp(", "| password ", "kind: Secret\n", "mysql -p"),
    *("密码a", "ａ", "e\u0301", "input_value='", "'input': ", "key got ", "card exp ", "secret set ", "jwt.sign("),
    *("-----BEGIN " + "PRIVATE KEY-----", "Maria Lopez, ", "12 Alder Road ", "<PERSON_0a1b2c>"),
]

# Runs in a checkout of either commit, and answers each run with the CPU time that redacting it took.
TIMER = """
import json, sys, time
from threadpoolctl import threadpool_limits
from tests.benchmarks.redaction_speed import collect_rarely, redact_events, warm_up  # wherever that tree keeps them

warm_up()
collect_rarely()
with threadpool_limits(1):
    for events in map(json.loads, sys.stdin):
        start = time.process_time()
        redact_events(events)
        print(time.process_time() - start, flush=True)
"""


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def stock_presidio(model: str) -> Callable[[str], object]:
    """Presidio's default recognisers. Only its analysis is timed, not the replacing that ours includes."""
    from presidio_analyzer import AnalyzerEngine
    from presidio_analyzer.nlp_engine import SpacyNlpEngine

    logging.getLogger("presidio-analyzer").setLevel(logging.ERROR)  # it warns of every label that it has no use for
    engine = AnalyzerEngine(nlp_engine=SpacyNlpEngine([{"lang_code": "en", "model_name": model}]))
    engine.analyze("Ask Ada Lovelace at ada@example.com.", language="en")
    return partial(engine.analyze, language="en")


def compare(runs: list[Events], model: Path) -> None:
    texts = [text for run in runs for text in step_texts(run)]
    kilobytes = sum(map(len, texts)) / 1000
    analyze = stock_presidio(str(model.resolve(strict=True)))
    ours = cpu_seconds(lambda: [redact_events(run) for run in runs])
    theirs = cpu_seconds(lambda: [analyze(text) for text in texts])
    print(f"{len(runs)} runs, {kilobytes:,.0f} KB of step text, per CPU second:")
    print(f"standard {kilobytes / ours:.0f} KB, stock Presidio {kilobytes / theirs:.1f} KB: {theirs / ours:.1f} times")


def against(reference: str, runs: list[Events]) -> None:
    """The two commits take turns at each run, and at going first, so that both meet the same noise."""
    root = Path(__file__).parents[2]
    with tempfile.TemporaryDirectory() as checkout:
        archive = subprocess.run(["git", "archive", reference], cwd=root, check=True, stdout=subprocess.PIPE)
        subprocess.run(["tar", "-x", "-C", checkout], input=archive.stdout, check=True)
        with timer(checkout) as theirs, timer(root) as ours:
            seconds = {theirs: 0.0, ours: 0.0}
            for index, run in enumerate(runs):
                for process in (theirs, ours) if index % 2 else (ours, theirs):
                    print(json.dumps(run), file=process.stdin, flush=True)
                    seconds[process] += float(process.stdout.readline())
    kilobytes = sum(len(text) for run in runs for text in step_texts(run)) / 1000
    print(f"{len(runs)} runs, {kilobytes:,.0f} KB of step text, in CPU seconds:")
    print(
        f"{reference} {seconds[theirs]:.2f}, this tree {seconds[ours]:.2f}: {seconds[ours] / seconds[theirs]:.3f} times"
    )


def timer(tree: str | Path) -> subprocess.Popen[str]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", TIMER], cwd=tree, text=True, **pipes)


def shapes(runs: list[Events]) -> dict[str, Callable[[int], Events]]:
    """Inputs of a given size. Real text comes in shuffled lines, so that the small and large inputs are alike."""
    lines = sorted({line[:300] for run in runs for text in step_texts(run) for line in text.splitlines()})
    random.Random(0).shuffle(lines)
    real = "\n".join(lines)

    def steps(size: int) -> Events:
        return [{"event_id": f"evt_{i}", "output": real[i : i + 100]} for i in range(0, size, 100)]

    def records(size: int) -> Events:
        rows = [{"email": f"user{i}@example.com", "password": f"x{i}Kq{i * 7919}"} for i in range(size // 64)]
        return [{"output": json.dumps(rows)}]

    def one_line(unit: str, size: int) -> Events:
        return [{"output": unit * (size // len(unit))}]

    return {
        "real text in one string": lambda size: [{"output": real[:size]}],
        "real text in short steps": steps,
        "JSON full of distinct secrets": records,
        **{repr(unit): partial(one_line, unit) for unit in HOSTILE},
    }


def scaling(runs: list[Events]) -> None:
    print(f"| Input | {SMALL // 1000} KB, s | {SMALL // 100} KB, s | Ratio |\n|---|---|---|---|")
    for name, make in shapes(runs).items():
        # The small input runs ten times, half before and half after, so that both sizes meet the same noise.
        redact_small = partial(redact_events, make(SMALL))
        before = [cpu_seconds(redact_small) for _ in range(5)]
        large = cpu_seconds(partial(redact_events, make(10 * SMALL)))
        small = fmean(before + [cpu_seconds(redact_small) for _ in range(5)])
        print(f"| {name} | {small:.3f} | {large:.2f} | {large / small:.1f} |", flush=True)


def main() -> None:
    # Stock Presidio's e-mail check fetches a list unless this is set before anything imports Presidio.
    os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""
    parser = arguments(__doc__)
    parser.add_argument("--spacy-model", type=Path, help="the baseline's model folder; without it, only the scaling")
    parser.add_argument("--against", metavar="GIT_REF", help="compare with this commit, and do nothing else")
    parser.add_argument("--every", type=int, default=6, help="compare on every Nth run; the baseline is slow")
    options = parser.parse_args()
    runs = [case.trajectory["events"] for case in corpora.who_and_when(options.data) + corpora.airline(options.data)]
    if options.against:
        against(options.against, runs[:: options.every])
        return
    warm_up()
    collect_rarely()  # as the hub's processes do once their models are loaded
    with threadpool_limits(1):
        if options.spacy_model:
            compare(runs[:: options.every], options.spacy_model)
        scaling(runs)


if __name__ == "__main__":
    main()
