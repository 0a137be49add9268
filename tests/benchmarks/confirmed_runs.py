"""Writes Who&When's group chats with their labels, for `ehub push --confirmed` and then `errorhub evaluate`.

The short ones go into a file of their own, so that a slow model can be measured on them while all the others teach.
"""

import argparse
import json
from pathlib import Path

from tests.benchmarks import corpora

SHORT_CHARACTERS = 6000


def is_short(case):
    return sum(len(event["output"] or "") for event in case.trajectory["events"]) <= SHORT_CHARACTERS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    parser.add_argument("--out", type=Path, required=True, help="the folder for short.json and long.json")
    asked = parser.parse_args()
    chats = [case for case in corpora.who_and_when(asked.data) if case.trajectory["framework"] == "ag2"]
    for name, wanted in {"short": True, "long": False}.items():
        bundles = [case.bundle() for case in chats if is_short(case) == wanted]
        (asked.out / f"{name}.json").write_text(json.dumps(bundles))
        print(f"{name}.json has {len(bundles)} runs.")


if __name__ == "__main__":
    main()
