"""Changes to the conversation on its way through the proxy: an edit of one step, and a history written out."""

import json
from dataclasses import dataclass
from typing import cast

from errorhub_client.replay import edits
from errorhub_client.replay.apis import APIS, Act
from errorhub_client.replay.apis.api import Place, mapping, numbered
from errorhub_client.replay.apis.responses import items_of
from errorhub_client.replay.plan import Plan
from errorhub_client.replay.tape import Call, ReplayError, Tape
from errorhub_client.shapes import Json, JsonObject


@dataclass(frozen=True)
class Edit:
    """The model's own step is edited in its reply. Any other is edited in each live request, which repeats it."""

    plan: Plan
    act: Act
    call: Call  # that the step came from
    in_reply: bool

    @classmethod
    def of(cls, plan: Plan, tape: Tape) -> "Edit":
        anchor = plan.anchor or 0
        if plan.undo_effects:
            raise ReplayError("The proxy cannot undo what a tool did. Record the agent with a Session for that.")
        if anchor >= len(tape.origins) or tape.origins[anchor][2] is None:
            raise ReplayError(f"Step {anchor} is not a message of the conversation, so it cannot be edited.")
        number, side, index = tape.origins[anchor]
        call, in_reply = tape.calls[number], side == "result"
        acts = APIS[call.name].answered(call.result) if in_reply else APIS[call.name].asked(call.request)
        edit = cls(plan, acts[index], call, in_reply)
        if refusal := edit._refusal():
            raise ReplayError(f"Step {anchor} {refusal}.")
        return edit

    @property
    def follows_the_anchor(self) -> bool:
        """Whether the step comes of the anchor's reply, which both arms must then be served."""
        return self.in_reply or self.act.kind == "result"

    def of_reply(self, reply: JsonObject) -> JsonObject:
        return self._applied(reply, self.act) if self.in_reply and self.plan.intervention != "reattribute" else reply

    def of_request(self, call: Call) -> JsonObject:
        if self.in_reply and self.plan.intervention != "reattribute":
            return call.request
        found = [act for act in APIS[call.name].asked(call.request) if self._is_it(act)]
        return self._applied(call.request, found[min(self._alike_before(), len(found) - 1)]) if found else call.request

    def _is_it(self, act: Act) -> bool:
        if self.act.kind == "result":  # the tool has run again, and may have answered otherwise
            return act.kind == "result" and (act.call_id, act.tool) == (self.act.call_id, self.act.tool)
        return (act.kind, act.role, act.content) == (self.act.kind, self.act.role, self.act.content)

    def _alike_before(self) -> int:
        """A user may say "yes" more than once."""
        alike = [act for act in APIS[self.call.name].asked(self.call.request) if self._is_it(act)]
        return len(alike) if self.in_reply else alike.index(self.act)

    def _refusal(self) -> str | None:
        how, kind = self.plan.intervention, self.act.kind
        if kind == "think":
            return "is the model's reasoning, which providers do not let anyone edit"
        if kind == "result" and self.in_reply:
            return "is the result of a tool that the provider ran, so it cannot be edited"
        if kind == "call" and how != "repair":
            return f"is a tool call, which has no text to {how}; repair its arguments instead"
        if how == "reattribute" and (kind != "say" or len(self.act.place) < 2):
            return "is not a message with a role, so it cannot be reattributed"
        roles = ("user", "assistant") if self.call.name == "messages" else edits.ROLES[:-1]
        if self.plan.arm != "treatment":
            return None
        if how == "reattribute" and self.call.name != "chat" and self.plan.edit not in roles:
            return f"can only be attributed to {' or '.join(roles)}, since this API has no other speakers"
        if kind == "call" and not isinstance(self.plan.edit, dict):
            return "is a tool call, so the edit must be its new arguments, as a JSON object"
        return None

    def _applied(self, body: JsonObject, act: Act) -> JsonObject:
        how, edit = self.plan.intervention, self.plan.edit
        if how == "reattribute":
            message = _at(body, act.place[:2])
            if self.call.name == "responses":  # the model's parts have types of their own
                message = {"role": act.role, "content": act.content}
            return _replaced(body, act.place[:2], edits.edited(message, how, edit))
        holder, key = _at(body, act.place[:-1]), act.place[-1]
        if act.kind == "call":
            changes = {key: edit if isinstance(holder.get(key), dict) else json.dumps(edit)}
        elif how == "repair":
            changes = {key: _with_text(holder.get(key), edit if isinstance(edit, str) else json.dumps(edit))}
            changes |= {"is_error": False} if holder.get("is_error") else {}
        else:
            changes = {key: edits.edited(holder.get(key) or "", how, edit)}
        return _replaced(body, act.place[:-1], holder | changes)


def written_out(request: JsonObject, earlier: dict[str, Call]) -> JsonObject:
    """A request of the Responses API, with the items that its `previous_response_id` stands for.

    `earlier` holds calls by the id of their reply. An id that is not among them stays.
    """
    items, previous, left = items_of(request), request.get("previous_response_id"), dict(earlier)
    while call := left.pop(str(previous), None):
        output = [item for _, item in numbered(call.result.get("output"))]
        # The provider would look an item's id up, and it has none of these, or has them unedited.
        kept = [
            item if item.get("encrypted_content") else _without(item, "id") for item in output if _is_portable(item)
        ]
        items, previous = [*items_of(call.request), *kept, *items], call.request.get("previous_response_id")
    return (
        _without(request, "previous_response_id")
        | {"input": items}
        | ({"previous_response_id": previous} if previous else {})
    )


def _is_portable(item: JsonObject) -> bool:
    return item.get("type") == "message" or "call_id" in item or bool(item.get("encrypted_content"))


def _without(fields: JsonObject, key: str) -> JsonObject:
    return {name: value for name, value in fields.items() if name != key}


def _with_text(content: Json, text: str) -> Json:
    """In the shape that the content had. Parts that are no text, such as a tool call, stay."""
    texts = [part for _, part in numbered(content) if "text" in part]
    if not texts:
        return text
    return [
        part | {"text": text} if part is texts[0] else part
        for part in content
        if part is texts[0] or "text" not in mapping(part)
    ]


def _at(value: Json, place: Place) -> Json:
    for key in place:
        value = value[key]
    return value


def _replaced(value: Json, place: Place, new: JsonObject) -> JsonObject:
    if not place:
        return new
    copy = value.copy()
    copy[place[0]] = _replaced(value[place[0]], place[1:], new)
    return cast(JsonObject, copy)
