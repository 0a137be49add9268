"""Where the supervisor's children start: `python -m errorhub.runtime.child_main web SOCKET`, or `workers`."""

import importlib
import sys

import django

from errorhub.runtime.children import die_with_supervisor

if __name__ == "__main__":
    die_with_supervisor()
    django.setup()  # before the part is imported, because it imports models
    part, *sockets = sys.argv[1:]
    importlib.import_module(f"errorhub.runtime.{part}").main(*map(int, sockets))
