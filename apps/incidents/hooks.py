"""How this app tells the apps above it that something happened. Receivers run inside the change's transaction.

Deletion needs no hook: what is drawn from an incident or a diagnosis refers to it, and goes with it.
"""

from django.dispatch import Signal

# incident, trajectory: it is new, or its text was redacted again.
incident_written = Signal()

# incident: it was shared or unshared.
visibility_changed = Signal()

# diagnosis: it is new, or its text, state or visibility changed.
diagnosis_written = Signal()
