#!/usr/bin/env python3
"""Django's commands, on the hub's database. The same as `errorhub manage`."""

import sys
from importlib import metadata

if __name__ == "__main__":
    if not list(metadata.distributions(name="errorhub")):
        sys.exit("This Python lacks the hub's packages; run `python3 deploy/hub.py manage ...`, or activate .venv.")

    from errorhub.cli import main

    main(["manage", *sys.argv[1:]])
