"""What a channel or a person can ask to be told."""

from django.db import models


class Trigger(models.TextChoices):
    NEW = "problem.new", "A problem is new"
    REGRESSED = "problem.regressed", "A resolved problem is back"
    SPIKING = "problem.spiking", "A problem's rate spikes"
    RELEASE_WORSE = "release.worse", "A release fails more than the one before"
    TRAFFIC_STOPPED = "traffic.stopped", "Traffic has stopped"
    VERDICT_LOST = "fix.verdict_lost", "A fix loses its verdict"
    FIX_SHARED = "problem.fix_shared", "Another team shares a verified fix for one of our problems"
    TEST_FAILED = "case.regressed", "A regression test fails"
    UPLOAD_HELD = "upload.held", "An upload is held"


class Topic(models.TextChoices):
    """Of a person's own mail."""

    ASSIGNED = "assigned", "A problem is assigned to me"
    MENTIONED = "mentioned", "A comment mentions me"
    MINE = "mine", "A problem of mine gets a comment, comes back, spikes, or has news of a fix or a test"
    NEW = "new", "Any problem is new"
    REGRESSED = "regressed", "Any resolved problem is back"


DEFAULT_TRIGGERS = (Trigger.NEW, Trigger.REGRESSED)
DEFAULT_TOPICS = (Topic.ASSIGNED, Topic.MENTIONED, Topic.MINE)

# These come from a run's arrival, and match a rule if the problem has such a run in the rule's environment.
OF_A_RUN = (Trigger.NEW, Trigger.REGRESSED)
# These come from rates, which are watched in each environment that a rule names.
WATCHED = (Trigger.SPIKING, Trigger.RELEASE_WORSE, Trigger.TRAFFIC_STOPPED)
BY_ENVIRONMENT = (*OF_A_RUN, *WATCHED)

# The events that go by another name. A problem that has spread to an environment is new there, or back there.
OPENED, SPREAD = "problem.opened", "problem.spread"
ASSIGNED, COMMENTED = "problem.assigned", "problem.commented"

ACTIONS = (OPENED, SPREAD, ASSIGNED, COMMENTED, *Trigger.values)
