"""How good the check is that the hub proposes for a regression case. It needs no database.

Each failed run is made a case, with no diagnosis. The hub knows half of the passed runs, and the other half are held
out; then the halves change places. Runs are redacted as the hub stores them. That takes minutes, so --cache keeps the
result, in the same file as that of tests.benchmarks.contrast.
"""

import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean

import django

from apps.contrast import causes
from apps.contrast.findings import FailedRun
from apps.contrast.peers import Peers
from apps.detection.checked_run import CheckedRun
from apps.detection.outline import outline
from errorhub_client import rules as client_rules
from tests.benchmarks import contrast, corpora
from tests.benchmarks.detection import print_row
from tests.benchmarks.redaction_common import arguments

MAX_FAILED = 20
SETS = ("support", "tau2/airline", "tau2/retail", "tau2/telecom", "tau-bench/airline")


def tasks_and_expected(data):
    """For each set, in the order of its runs."""
    found = defaultdict(list)
    for row in contrast.lines(data, "tau2"):
        found[row["framework"]].append((row["task"], None))
    for row in corpora.load(data / "tau-bench/historical_trajectories/gpt-4o-airline.json"):
        task = row["info"]["task"]
        actions = [{"name": action["name"], "arguments": action["kwargs"]} for action in task["actions"]]
        found["tau-bench/airline"].append((row["task_id"], {"actions": actions, "outputs": task["outputs"]}))
    return found


class Study:
    def __init__(self, runs, known):
        self.runs, self.checked = runs, [CheckedRun(run.trajectory) for run in runs]
        self.tasks = [task for task, _ in known] or [self._second_tool(run) for run in self.checked]
        self.expected = [expected for _, expected in known] or [None] * len(runs)
        self.failed = [n for n, run in enumerate(runs) if not run.passed]
        by_task = sorted((n for n, run in enumerate(runs) if run.passed), key=lambda n: str(self.tasks[n]))
        self.halves = by_task[::2], by_task[1::2]

    @staticmethod
    def _second_tool(run):
        """Each support run is about another order, so the kind of request stands for its task."""
        return [call.tool for call in run.calls[1:2]]

    def cases(self, method, has_passed=True, has_expected=False):
        """Each is a failed run, its rule or None, and the passed runs that were held out."""
        for known, held_out in (self.halves, self.halves[::-1]):
            known = known if has_passed else []
            order = [*known, *self.failed] if known else []
            history = contrast.built([self.runs[n] for n in order])
            expected = {n: self.expected[n] if has_expected else None for n in self.failed}
            findings = {
                n: causes.explain(
                    FailedRun(self.runs[n].trajectory, expected[n]),
                    history,
                    lambda at, o=order: self.runs[o[at]].trajectory,
                ).findings
                for n in self.failed
            }
            for n in self.failed:
                like = [order[peer.run.id] for peer in Peers.of(outline(self.runs[n].trajectory), history).closest]
                yield n, method(self, n, findings, expected[n], history, known, like), held_out

    def figures(self, cases):
        """Each share is a mean over the cases that have a rule, and such runs to try it on."""
        proposed = [case for case in cases if case[1]]
        shares = defaultdict(list)
        for n, rule, held_out in proposed:
            same_fault = [m for m in self.failed if m != n and self.runs[m].fault == self.runs[n].fault]
            groups = {
                "own": [n],
                "fault and task": [m for m in same_fault if self.tasks[m] == self.tasks[n]],
                "fault": same_fault,
                "passed, task": [m for m in held_out if self.tasks[m] == self.tasks[n]],
                "passed": held_out,
            }
            for name, group in groups.items():
                shares[name] += [fmean(bool(rule.breach(self.checked[m])) for m in group)] if group else []
        means = [f"{fmean(each):.2f} ({len(each)})" if each else "" for each in shares.values()]
        return [len(proposed) / len(cases), *means]


def proposed(study, n, findings, expected, history, known, like, blame=None):
    from apps.regression import rule_ranking
    from apps.regression.rule_candidates import Candidates
    from apps.regression.rule_evidence import Sample

    problem = [m for m in findings if m != n and findings[m][0].fingerprint == findings[n][0].fingerprint]
    failed = [Sample(study.checked[m]) for m in [n, *problem][:MAX_FAILED]]
    passed = [Sample(study.checked[m], is_like=m in like) for m in known]
    candidates = Candidates(study.checked[n], expected, history, [study.checked[m] for m in like])
    ranked = rule_ranking.ranked(rule_ranking.leads(candidates, findings[n], {}, blame), failed, passed)
    return ranked[0].rule if ranked else None


def with_guilty_step(study, n, *known):
    from apps.regression.rule_ranking import Blame

    return proposed(study, n, *known, blame=next((Blame(step, "", True) for step in study.runs[n].guilty), None))


def forbid_the_suspect(study, n, findings, *_):
    """The trivial baseline: the tool of the last call up to the hub's suspect step must not be called."""
    from apps.detection.rules import RULE

    calls = [call for call in study.checked[n].calls if call.position <= findings[n][0].position]
    return RULE.validate_python({"kind": "max_calls", "tool": calls[-1].tool, "limit": 0}) if calls else None


def disagreements(study, rules):
    """Between the hub and the client, on every run of the set."""
    read = [client_rules.read_run(run.trajectory) for run in study.runs]
    answers = (
        (rule.breach(ours), client_rules.broken(stored, theirs))
        for rule, stored in ((rule, rule.model_dump(mode="json")) for rule in rules)
        for ours, theirs in zip(study.checked, read, strict=True)
    )
    return Counter((bool(ours), ours != (theirs and theirs[:2])) for ours, theirs in answers)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--cache", type=Path, help="a file to keep the redacted runs in")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    asked = parser.parse_args()
    django.setup()
    sets, known = contrast.load(asked.data, asked.cache), tasks_and_expected(asked.data)
    columns = "Own run", "Same fault and task", "Same fault", "Passed, same task", "Passed, all"
    print_row("Set", "Method", "Proposed", *columns)
    kinds, compared, seconds = Counter(), Counter(), []
    for name in asked.sets:
        study = Study(sets[name], known[name])
        start = time.process_time()
        methods = {"Half of the passed runs": list(study.cases(proposed))}
        seconds.append((time.process_time() - start) / len(study.failed) / 2)
        if any(run.guilty for run in study.runs):
            methods["With the guilty step"] = list(study.cases(with_guilty_step))
        if any(study.expected):
            methods["With what was expected"] = list(study.cases(proposed, has_expected=True))
        methods["No passed runs"] = list(study.cases(proposed, has_passed=False))
        methods["Baseline"] = list(study.cases(forbid_the_suspect))
        for method, cases in methods.items():
            print_row(f"{name}, {len(study.failed)} failed", method, *study.figures(cases))
        rules = {rule.sentence: rule for cases in methods.values() for _, rule, _ in cases if rule}
        kinds.update(rule.kind for rule in rules.values())
        compared += disagreements(study, rules.values())
    print(f"\nThe different rules: {', '.join(f'{count} {kind}' for kind, count in kinds.most_common())}")
    differ, breaches = compared[True, True] + compared[False, True], compared[True, True] + compared[True, False]
    print(f"Pairs of a rule and a run: {compared.total():,}. Breaches: {breaches:,}. The client differs on {differ}.")
    print(f"Explaining and proposing take {1000 * min(seconds):.0f} to {1000 * max(seconds):.0f} ms of CPU a case.")


if __name__ == "__main__":
    main()
