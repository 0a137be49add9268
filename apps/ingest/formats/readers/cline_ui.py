"""A task's ui_messages.json, of Cline, Roo Code or Kilo Code. Cline CLI 2 prints the same with `--json`."""

import re
from collections.abc import Sequence

from apps.core.json_text import embedded
from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import acts, cline_text, loose, sessions
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.format import LinesFormat
from apps.ingest.formats.loose import first, label, mapping
from apps.ingest.formats.readers.cline import Task, counts_cache_apart
from apps.ingest.formats.reading import Reading, Record

# The tool behind each kind of message, and what its text is to that tool.
CALLS = {
    "command": ("execute_command", "command"),
    "followup": ("ask_followup_question", "question"),
    "completion_result": ("attempt_completion", "result"),
    "browser_action_launch": ("browser_action", "url"),
    "use_mcp_server": ("use_mcp_tool", "request"),
} | {kind: (kind, "text") for kind in ("tool", *cline_text.TOOLS.split("|"))}
FILE_TOOLS = {
    "editedExistingFile": "replace_in_file",
    "newFileCreated": "write_to_file",
    "appliedDiff": "apply_diff",
    "listFilesTopLevel": "list_files",
    "listFilesRecursive": "list_files",
}
READS = ("list_files", "search_files", "list_code_definition_names", "read_file")  # their content is no argument
OUTPUTS = ("command_output", "mcp_server_response", "browser_action_result", "subtask_result")
TOOL_ERRORS = ("error", "diff_error", "clineignore_error", "rooignore_error", "command_permission_denied")
STOPS = ("api_req_failed", "mistake_limit_reached", "auto_approval_max_req_reached")
SILENT = re.compile(r"checkpoint_|api_req_|deleted_api|resume_|error_retry|mcp_server_request|subagent_usage")
# A request is shown with its blocks joined.
BLOCK = re.compile(
    rf"\n\n(?={cline_text.ENVIRONMENT}\n|{cline_text.REMINDER}|\[\w+(?:\] Result:| for ')|(?:Skipping tool|Tool) \[)"
)


def is_message(value: Json) -> bool:
    return label(value, "type") in ("say", "ask") and bool(label(value, "say", "ask")) and "ts" in value


def read(records: Sequence[Record], name: str, reading: Reading) -> None:
    lines, chat, model = sessions.objects(records, reading), Chat(), None
    for line, following in zip(lines, [*lines[1:], {}], strict=True):
        model = label(line.get("modelInfo"), "modelId") or model
        if line.get("type") == "error":
            sessions.add_error(chat.transcript, line.get("message"))
        elif not (line.get("partial") and line.get("ts") == following.get("ts")):
            chat.add_message(label(line, "say", "ask") or "", line, timestamp=loose.moment(line.get("ts")))
    chat.add_request("")
    task_id = next(filter(None, (label(line, "taskId") for line in lines)), None)
    chat.transcript.finish(name, reading, source=lines, trace_id=task_id, framework="cline", model=model)


class Chat(Task):
    """The next request holds a call's result as the model saw it. Failing that, what the screen showed stands in."""

    def __init__(self) -> None:
        super().__init__()
        self.shown: list[str] = []
        self.errors: list[str] = []

    def add_message(self, kind: str, message: JsonObject, **fields: Json) -> None:
        text = as_text(first(message, "text", "reasoning")).strip()
        if kind == "api_req_started":
            self._add_api_call(mapping(text), message, **fields)
        elif kind in STOPS:
            sessions.add_error(self.transcript, text or kind, **fields)
        elif SILENT.match(kind) or not (text or kind == "load_mcp_documentation"):
            return
        elif kind in ("task", "user_feedback") or (kind == "text" and not self.transcript.events):
            self.add(Act(Kind.SAY, "user", text), **fields)
        elif kind in CALLS:
            self._add_call(kind, text, **fields)
        elif kind in OUTPUTS or kind in TOOL_ERRORS:
            (self.shown if kind in OUTPUTS else self.errors).append(text)
        elif kind == "text":
            self.add(Act(Kind.SAY, "assistant", text), **fields)
        elif kind == "reasoning":
            self.add(Act(Kind.THINK, "assistant", text), **fields)
        elif kind == "task_progress":
            self.transcript.step("assistant", EventType.PLAN, output=text, **fields)
        else:
            self.transcript.step("system", EventType.OBSERVATION, output=embedded(text), module=kind, **fields)

    def add_request(self, request: str, **fields: Json) -> None:
        blocks = BLOCK.split(f"\n\n{request}".replace("\n\n[Tool]\n", "\n\n"))
        sent = [act for act in cline_text.request(blocks[not blocks[0] :]) if act.role != "user"]
        results = [act for act in sent if act.kind is Kind.RESULT]
        errors = [] if any(act.failed for act in results) else self.errors
        if not results and (self.shown or errors) and self.waiting:
            sent.insert(0, acts.result("\n".join(self.shown + errors), flagged=True if errors else None))
        else:
            for error in errors:
                sessions.add_error(self.transcript, error, **fields)
        for act in sent:
            if act.kind is Kind.RESULT and not self.call_for(act):  # a call that fails at once is never shown
                self.add(Act(Kind.CALL, "assistant", loose.without(act.metadata), tool=act.tool), **fields)
            self.add(act, **fields)
        self.shown, self.errors = [], []
        self.start_turn(is_reply=True)

    def _add_api_call(self, call: JsonObject, message: JsonObject, **fields: Json) -> None:
        self.add_request(as_text(call.get("request")).removesuffix("\n\nLoading..."), **fields)
        is_apart = counts_cache_apart(message) and "apiProtocol" not in call  # which Roo Code writes
        cached = sessions.total(call, "cacheReads", "cacheWrites") if is_apart else 0
        self.transcript.spend(sessions.total(call, "tokensIn") + cached, call.get("tokensOut"), call.get("cost"))
        if reason := label(call, "cancelReason"):
            error = call.get("streamingFailedMessage") or f"The request was stopped: {reason}."
            sessions.add_error(self.transcript, error, **fields)

    def _add_call(self, kind: str, text: str, **fields: Json) -> None:
        tool, key = CALLS[kind]
        arguments = loose.without(mapping(text), "operationIsLocatedInWorkspace") or ({key: text} if text else {})
        if kind == "tool":
            shown_as = as_text(arguments.pop("tool", kind))
            tool = FILE_TOOLS.get(shown_as) or re.sub("(?=[A-Z])", "_", shown_as).lower()
        if tool in READS and (content := arguments.pop("content", None)) and tool != "read_file":
            self.shown.append(as_text(content))
        self.add(Act(Kind.CALL, "assistant", arguments, tool=tool), **fields)


FORMATS = [LinesFormat(name="Cline UI messages", keys=("ts", "say", "ask"), recognises=is_message, read=read)]
