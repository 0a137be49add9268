"""Every limit on input, with its reason. Each is set by the variable of its name: ERRORHUB_MAX_STEPS and so on."""

from pydantic import PositiveInt

from apps.core.environment import Variables

MB = 1024 * 1024
STRICT_SLOWDOWN = 64

# Reading a body takes up to twenty times its inflated size in memory, so larger ones than this wait their turn.
LARGE_BODY_BYTES = 2 * MB


class Limits(Variables):
    # Bodies stay in memory, because unredacted text may not touch a disk. This bounds what one request can hold.
    MAX_REQUEST_MB: PositiveInt = 64

    # The same bound after decompression, shared by all the members of an archive.
    MAX_INFLATED_MB: PositiveInt = 128

    # A client has this long for a request's head, and for any pause in its body or in reading the reply.
    REQUEST_SECONDS: PositiveInt = 30

    # A body that falls behind this by more than that time is refused. It is less than a telephone line carries.
    MIN_BODY_KB_PER_SECOND: PositiveInt = 4

    # Below this the hub takes no new runs, so that Postgres has room to finish those that wait, and to delete.
    MIN_FREE_MB: PositiveInt = 512

    # A bundle has four files, so this admits a folder of some two thousand. It also bounds the runs in one upload.
    MAX_ARCHIVE_MEMBERS: PositiveInt = 10_000

    # A file with this many bad records is the wrong file, and is refused whole.
    MAX_BAD_RECORDS: PositiveInt = 1000

    # A run is redacted as a whole, in one job.
    MAX_STEPS: PositiveInt = 20_000

    # Most spans of a trace are plumbing, and make no step.
    MAX_SPANS: PositiveInt = 100_000

    # A trace that arrives over OTLP is complete once no span has come for this long. Exporters send every five seconds.
    TRACE_IDLE_SECONDS: PositiveInt = 15

    # The root span ends last. Until it has come, silence more likely means a slow tool than the end.
    ROOTLESS_TRACE_IDLE_SECONDS: PositiveInt = 600

    # A trace's spans stay sealed this long after it, so that it can be read again whole if one more comes.
    LATE_SPAN_MINUTES: PositiveInt = 60

    # An outcome that comes before its run waits this long for it.
    OUTCOME_WAIT_DAYS: PositiveInt = 7

    # Rates are tallied for each combination of tags, so a tag that differs in every run would defeat them.
    MAX_TAGS: PositiveInt = 20
    MAX_TAG_SETS: PositiveInt = 10_000

    # Of a project. Each reads every run that comes with no outcome.
    MAX_CHECKS: PositiveInt = 50

    # A project's runs that wait for its rubric. While a slow model has this many before it, no more are drawn.
    MAX_RUBRIC_BACKLOG: PositiveInt = 100

    # Everything that walks JSON is recursive. Real traces stay under 20.
    MAX_NESTING: PositiveInt = 100

    # A parsed object takes twenty times the memory of `{},`. Real files have far fewer, even at the size limit.
    MAX_JSON_OBJECTS: PositiveInt = 3_000_000

    # Diagnoses, fixes and queries in words are handled while the client waits, so they are kept small.
    MAX_TEXT_KB: PositiveInt = 256

    # So is a preview of redaction, which takes a few seconds at this size. The strict profile gets a fraction of it.
    MAX_PREVIEW_KB: PositiveInt = 2048

    # The strict profile reads a few KB a second, and a run must fit in a job's time-out.
    MAX_STRICT_KB: PositiveInt = 1024

    # Each diagnosis that comes with a run is embedded in that run's job.
    MAX_LAYERS: PositiveInt = 500

    # Of one diagnosis, fix or note. Each is read whenever text in its incident is hidden.
    MAX_REVISIONS: PositiveInt = 100

    # A verdict is computed from all of a fix's trials while the client waits. Hundreds settle any effect that matters.
    MAX_TRIALS: PositiveInt = 1000
    MAX_EXPERIMENTS: PositiveInt = 200

    # A trial's trace is read whole when it is compared, and again whenever text in its incident is hidden.
    MAX_BRANCH_KB: PositiveInt = 2048
    MAX_BRANCHES: PositiveInt = 200  # that one team keeps on one incident
    MAX_BRANCHES_MB: PositiveInt = 16  # and their size together

    # Of a project. Each is read whenever text is hidden there, and costs a few runs of the agent in every test run.
    MAX_CASES: PositiveInt = 1000

    # A project keeps its newest. Each has a row for every case.
    MAX_TEST_RUNS: PositiveInt = 500

    # Of a team, links included. Each is read whenever the team hides text. Past it, the oldest link gives way.
    MAX_SAVED_SEARCHES: PositiveInt = 1000

    # Of a project, and the rules of each. A rule with an environment of its own is watched every minute.
    MAX_CHANNELS: PositiveInt = 20
    MAX_CHANNEL_RULES: PositiveInt = 30

    # Of a problem. Each is read whenever text is hidden in its project.
    MAX_COMMENTS: PositiveInt = 500

    # Longer than this and proxies close an idle connection.
    MAX_WAIT_SECONDS: PositiveInt = 50

    # For a team. It is more than one web process can answer, so it stops only a team that has several to itself.
    REQUESTS_PER_MINUTE: PositiveInt = 12_000

    # A team's runs and traces that wait, sealed. This is some hours of work, and five of the largest uploads.
    MAX_BACKLOG_RUNS: PositiveInt = 50_000

    # A held upload is unredacted text, though sealed. This leaves a week to mend the cause and retry.
    HELD_DAYS: PositiveInt = 7


_limits = Limits.read()


def __getattr__(name: str) -> int:
    """Each is read as `limits.MAX_STEPS`."""
    return int(getattr(_limits, name))
