"""Cline's markup, which Roo Code and Kilo Code inherit: calls as XML in a reply, and results as the user's text."""

import re
from collections.abc import Iterator

from apps.core.types import Json, JsonObject
from apps.ingest.formats import acts, loose
from apps.ingest.formats.acts import Act, Kind

TOOLS = (
    "access_mcp_resource|act_mode_respond|apply_diff|apply_patch|ask_followup_question|attempt_completion"
    "|browser_action|codebase_search|condense|delete_file|edit_file|execute_command|fetch_instructions|focus_chain"
    "|generate_explanation|generate_image|insert_content|list_code_definition_names|list_files|load_mcp_documentation"
    "|new_rule|new_task|plan_mode_respond|plan_mode_response|read_file|replace_in_file|report_bug|run_slash_command"
    "|search_and_replace|search_files|summarize_task|switch_mode|update_todo_list|use_mcp_tool|use_skill"
    "|use_subagents|web_fetch|web_search|write_to_file"
)
OPENING = re.compile(rf"<(thinking)>|<({TOOLS})>(?=\s*(?:<|\Z))")  # prose may name a tool in brackets
PARAMETER = re.compile(r"<(\w{1,40})>")
FILE_PARAMETERS = ("content", "diff")  # a file may hold its own closing tag

HEADER = re.compile(r"\[([\w.-]{1,100})(?: (.{0,20000}?))?\] Result:\s*", re.DOTALL)
SKIPPED = re.compile(r"(?:Skipping tool|Tool) \[([\w.-]{1,100})")
USERS_TAG = re.compile(r"<(task|feedback|answer|user_message)>")
QUOTES_USER = re.compile(r"<(?:answer|user_message|feedback)>|\[?The user ")
FAILED = re.compile(
    r"The tool execution failed|The user denied this operation|Command (?:failed with|terminated by|was cancelled"
    r"|execution (?:timed out|blocked|was not successful))|Task was interrupted before"
    r"|Command executed in terminal.{0,1000}(?:Command execution was not successful|Exit code: -?[1-9])"
    r'|Access to .{1,1000} is blocked by|\{"status":"denied"'
)
NO_TOOL_USED = "[ERROR] You did not use a tool"
ENVIRONMENT = "<environment_details>"
REMINDER = r"# (?:task_progress|TODO LIST|Todo List)"


def reply(text: str) -> Iterator[Act]:
    position = 0
    while found := OPENING.search(text, position):
        yield from _said("assistant", text[position : found.start()])
        body, position = _enclosed(text, found)
        if found[1]:
            yield from _said("assistant", body, Kind.THINK)
        else:
            yield Act(Kind.CALL, "assistant", _arguments(body), tool=found[2])
    yield from _said("assistant", text[position:])


def request(blocks: list[str]) -> Iterator[Act]:
    """The blocks of text in one of the user's turns. A result's header may have a block to itself."""
    waiting = blocks[::-1]
    while waiting:
        text = waiting.pop().strip()
        if header := HEADER.match(text):
            body = text[header.end() :]
            if not body and waiting and not waiting[-1].startswith(ENVIRONMENT):
                body = waiting.pop().strip()
            target = (header[2] or "").removeprefix("for '").removesuffix("'")
            for act in result(body, header[1]):
                act.metadata |= {"target": target} if act.kind is Kind.RESULT else {}
                yield act
        elif skipped := SKIPPED.match(text):
            yield acts.result(text, tool=skipped[1], flagged=True)
        elif text.startswith(NO_TOOL_USED):
            yield Act(Kind.SAY, "system", text, failed=True)
        elif text.startswith((ENVIRONMENT, "<file_content", "Files attached")):
            yield Act(Kind.SAY, "system", text)
        else:
            before, typed, after = _split_typed(text)
            yield from (*_said("system", before), *_said("user", typed), *_said("system", after))


def result(body: Json, tool: str | None, call_id: str | None = None, flagged: bool | None = None) -> list[Act]:
    """A result, and the user's words if it brings any."""
    typed = loose.label(loose.mapping(body), "feedback") if str(body).startswith('{"status":') else ""
    if isinstance(body, str) and QUOTES_USER.match(body):
        before, typed, after = _split_typed(body)
        body = f"{before}\n{after}".strip() or "The user answered."
    failed = flagged or (isinstance(body, str) and bool(FAILED.match(body)))
    return [acts.result(body, tool=tool, call_id=call_id, flagged=failed or None), *_said("user", typed or "")]


def _said(role: str, text: str, kind: Kind = Kind.SAY) -> list[Act]:
    return [Act(kind, role, text.strip())] if text.strip() else []


def _split_typed(text: str) -> tuple[str, str, str]:
    if not (found := USERS_TAG.search(text)):
        return text, "", ""
    typed, end = _enclosed(text, found)
    return text[: found.start()].strip(), typed, text[end:].strip()


def _enclosed(text: str, opening: re.Match[str], to_last: bool = False) -> tuple[str, int]:
    """What follows a tag up to its closing tag, or to the end of a text that was cut off, and where that ends."""
    closing = f"</{opening[0][1:]}"
    end = (text.rfind if to_last else text.find)(closing, opening.end())
    return (text[opening.end() :], len(text)) if end < 0 else (text[opening.end() : end], end + len(closing))


def _arguments(body: str) -> Json:
    arguments: JsonObject = {}
    position = 0
    while found := PARAMETER.search(body, position):
        value, position = _enclosed(body, found, to_last=found[1] in FILE_PARAMETERS)
        arguments[found[1]] = value.strip()
    return arguments or body.strip() or {}
