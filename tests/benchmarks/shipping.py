"""How often a shipped fix is credited, blamed or offered as resolved, in simulated traffic that is looked at daily.

python -m tests.benchmarks.shipping [REPEATS]
"""

import sys

from tests.shipping.simulation import CLAIMS, World, by_obvious_rules, by_the_hub, shares

WORLDS = {
    "Nothing changes": World(),
    "Nothing changes; 5,000 runs a day": World(runs_a_day=5000),
    "Nothing changes; a rare problem, 0.1%": World(rate=0.001),
    "Nothing changes; rates vary by 50% from day to day": World(runs_a_day=1000, spread=0.5),
    "Nothing changes; rates come in bursts (150%)": World(runs_a_day=1000, spread=1.5),
    "Nothing changes; bursts, and only two earlier days": World(runs_a_day=1000, spread=1.5, days_before=2),
    "Nothing changes; outcomes fall from all runs to 5%": World(judged=(1, 0.05)),
    "Nothing changes; outcomes rise from 30% to all runs": World(judged=(0.3, 1)),
    "Nothing changes; failures are known three days late": World(delay=3),
    "The fault moves to a new problem": World(ratio=0, takes_over="new"),
    "The fault moves into an existing problem": World(ratio=0, takes_over="old"),
    "The fix halves the problem": World(ratio=0.5),
    "The fix ends the problem": World(ratio=0),
    "The fix ends it; two days of looking": World(ratio=0, looks=2),
    "The fix ends it; rates vary by 50%": World(ratio=0, runs_a_day=1000, spread=0.5),
    "The fix ends it, and another problem triples": World(ratio=0, other_ratio=3),
    "The same, and rates vary by 50%": World(ratio=0, other_ratio=3, runs_a_day=1000, spread=0.5),
}


def main(repeats=200):
    print(f"| World | {' | '.join(f'{claim}: hub, obvious rule' for claim in CLAIMS)} |")
    for name, world in WORLDS.items():
        hub, obvious = (shares(world, judge, repeats) for judge in (by_the_hub, by_obvious_rules))
        print(f"| {name} | {' | '.join(f'{hub[c]:.1%} ({obvious[c]:.1%})' for c in CLAIMS)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
