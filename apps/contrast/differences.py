"""How a failed run differs from passed runs of like tasks."""

from collections import Counter
from collections.abc import Iterator

from apps.contrast import actions, answers, faults
from apps.contrast.actions import Action
from apps.contrast.baseline import Baseline, PassedRun
from apps.contrast.findings import Finding, Kind
from apps.contrast.peers import Peers, Quotes
from apps.core.text import counted
from apps.detection.features import term
from apps.detection.outline import Call, Outline, quote

RARE = 0.15  # of the peers
USUAL = 0.35
NEARLY_ALL = 0.9
MAX_FINDINGS = 3  # of a kind
MIN_AGREEING = 3  # runs about other records, before a value that they share counts


class Differences:
    def __init__(self, run: Outline, baseline: Baseline, peers: Peers, quotes: Quotes) -> None:
        self.run, self.peers, self.quotes = run, peers, quotes
        self.runs = [peer.run for peer in peers]
        self.made = {call: actions.action_of(call) for call in baseline.changes(run)}
        self.models = {peer.run.id: self._comparable(peer.run, peer.is_same_task) for peer in peers}
        # For each peer: this run's changes that it lacks, and its changes that this run lacks.
        self.unmatched = {run_id: actions.unmatched(self.made, models) for run_id, models in self.models.items()}

    def findings(self) -> Iterator[Finding]:
        if not self.peers:
            return
        wrong = [call for call in self.made if self._share_making(call) < RARE]
        trust = self.peers.trust * (2 + self.peers.agreement) / 3
        for rank, call in enumerate(wrong[:MAX_FINDINGS]):  # later changes build on the first
            yield self._wrong_change(call, (0.6 if rank else 0.9) * trust)
        yield from self._omissions({self.made[call].tool for call in wrong})
        yield from self._answer()

    def _comparable(self, peer: PassedRun, is_same_task: bool) -> list[Action]:
        """Its changes. If it was about other records, only the values that all peers share must be this run's."""
        if is_same_task:
            return peer.changes

        def shared(action: Action) -> dict[int, int]:
            others = [other for run in self.runs for other in run.changes if other.tool == action.tool]
            values = action.values.items() if len(others) >= MIN_AGREEING else ()
            return {key: value for key, value in values if all(other.values.get(key) == value for other in others)}

        return [Action(action.tool, shared(action)) for action in peer.changes]

    def _extra(self, peer: PassedRun) -> list[Call]:
        return self.unmatched[peer.id][0]

    def _missing(self, peer: PassedRun, tool: int) -> list[Action]:
        return [action for action in self.unmatched[peer.id][1] if action.tool == tool]

    def _share_making(self, call: Call) -> float:
        return self.peers.share(lambda run: call not in self._extra(run))

    def _share_missing(self, tool: int) -> float:
        return self.peers.share(lambda run: bool(self._missing(run, tool)))

    def _callers(self, tool: int) -> int:
        return sum(any(action.tool == tool for action in run.changes) for run in self.runs)

    def _wrong_change(self, call: Call, probability: float) -> Finding:
        action = self.made[call]
        if self._share_missing(action.tool) >= USUAL:
            return faults.wrong_argument(call, self.run, probability, self._other_arguments(call))
        if self.peers.share(lambda run: any(other.tool == action.tool for other in run.changes)) < RARE:
            callers = self._callers(action.tool)
            text = f"Called `{call.tool}`, which {'only ' if callers else ''}{self.peers.some(callers)} did."
        else:
            key = next((key for key, _ in call.arguments if key), "")
            target = f" with `{key}` {faults.value_of(call, key)}" if key else ""
            is_repeat = any(made == action and other.position < call.position for other, made in self.made.items())
            same = self.peers.some(sum(call not in self._extra(run) for run in self.runs))
            text = f"Called `{call.tool}`{target}{' again' if is_repeat else ''}, a call that {same} made."
        return faults.unwanted_change(call, self.run, probability, text)

    def _other_arguments(self, call: Call) -> str:
        action = self.made[call]
        options = [(run, model) for run in self.runs for model in self._missing(run, action.tool)]
        peer, model = min(options, key=lambda option: len(action.differences(option[1])))
        keys = action.differences(model)
        theirs = (other for other in self.quotes.calls(action.tool, [peer]) if other.succeeded)
        other = next((other for other in theirs if not actions.action_of(other).differences(model)), None)
        names = [name for name in actions.values_by_key(call) if term(name) in keys][:2]
        if other and not names:
            names = [name for name in actions.values_by_key(other) if term(name) in keys][:2]
        if not names:
            return f"Called `{call.tool}` without an argument that passed runs of similar requests give."
        ours = " and ".join(f"`{name}` {faults.value_of(call, name)}" for name in names)
        wanted = Action(model.tool, {term(name): model.values[term(name)] for name in names})
        agreeing = sum(any(c.tool == wanted.tool and not c.differences(wanted) for c in r.changes) for r in self.runs)
        instead = " and ".join(faults.value_of(other, name) for name in names) if other else "something else"
        return f"Called `{call.tool}` with {ours}, where {self.peers.some(agreeing)} used {instead}."

    def _omissions(self, miscalled: set[int]) -> Iterator[Finding]:
        lacking = Counter(action.tool for _, missing in self.unmatched.values() for action in missing)
        shares = {tool: self._share_missing(tool) for tool in lacking}
        tools = sorted((t for t in shares if shares[t] >= USUAL and t not in miscalled), key=lambda t: -shares[t])
        handed_over, trust = actions.hand_over(self.run), self.peers.trust
        handing = self.peers.share(lambda run: run.hands_over)
        if tools:
            step, probability = self._missing_step(tools[0]), shares[tools[0]] * trust
            if handed_over:
                text = f"Handed over with `{handed_over.tool}`. It {step}."
                yield faults.handed_over(handed_over, 0.6 * probability, text)
            else:
                yield faults.left_undone(self.run, 0.45 * probability, f"It {step}.")
        elif handed_over and handing < USUAL:
            did = self.peers.some(sum(run.hands_over for run in self.runs))
            text = f"Handed over with `{handed_over.tool}`, which {did} did."
            yield faults.handed_over(handed_over, 0.35 * (1 - handing) * trust, text)
        elif not handed_over and handing >= NEARLY_ALL:
            did = self.peers.some(sum(run.hands_over for run in self.runs))
            text, title = f"It never handed over, which {did} did.", "Does not hand over to a person when it should"
            position = faults.last_word(self.run)
            yield Finding(Kind.MISSING_STEP, position, 0.2 * trust, text, title, ("no_hand_over",), True, True)

    def _missing_step(self, tool: int) -> str:
        having = [run for run in self.runs if self._missing(run, tool)]
        did = self.peers.some(len(having))
        if own := [call for call, action in self.made.items() if action.tool == tool]:
            return f"made {counted(len(own), 'call')} to `{own[0].tool}`, and left out another that {did} made"
        if call := next(self.quotes.calls(tool, having), None):
            tried = any(other.tool == call.tool for other in self.run.calls)
            return f"never {'succeeded with' if tried else 'called'} `{call.tool}`, which {did} did"
        return f"left out a change that {did} made"

    def _answer(self) -> Iterator[Finding]:
        same = self.peers.same_task
        runs = [peer.run for peer in same]
        answer, given = answers.final(self.run), Counter(run.answer for run in runs if run.answer is not None)
        if answer and given and term(answer.whole) not in given:
            [(usual, count)] = given.most_common(1)
            theirs = map(answers.final, self.quotes.outlines(run for run in runs if run.answer == usual))
            other = next((quote(found.whole, 40) for found in theirs if found), "otherwise")
            text = f"It {answer.phrase}, where {same.some(count)} answered {other}."
            probability = 0.45 * same.trust * count / len(runs)
            yield faults.wrong_answer(answers.first_stated(self.run, answer), probability, text)
        elif len(runs) > 1:
            unsaid = set.intersection(*(run.figures for run in runs)) - set(map(term, answers.figures(self.run)))
            stated = (figure for run in self.quotes.outlines(runs if unsaid else []) for figure in answers.figures(run))
            if figure := next((figure for figure in stated if term(figure) in unsaid), None):
                text = f"It never stated {quote(figure)}, which {same.some(len(runs))} did."
                yield faults.left_unsaid(self.run, 0.17 * same.trust, text)
