from typing import Self

from django.db import transaction
from pydantic import Field, model_validator

from apps.api.base import Endpoint, operation
from apps.api.endpoints.incidents import LAYER_VISIBILITY
from apps.api.serializers import FixSerializer
from apps.fixes.drafts import FixDraft, FixEdit
from apps.teams.models import Visibility
from apps.usecases.edits import edit_fix
from apps.usecases.fixes import add_fix, delete_fix, share_fix


class NewFix(FixDraft):
    visibility: Visibility | None = Field(None, description=LAYER_VISIBILITY)


class FixChange(FixEdit):
    visibility: Visibility | None = None

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not (self.visibility or self.model_fields_set - {"visibility"}):
            raise ValueError("must change the summary, the change or the visibility")
        return self


class Fixes(Endpoint):
    @operation(FixSerializer, many=True)
    def get(self, id: str) -> object:
        """An incident's fixes, newest first."""
        return self.page(self.incident(id).fixes.visible_to(self.actor.team).select_related("team"))

    @operation(FixSerializer, 201, request=NewFix)
    def post(self, id: str) -> object:
        """Propose a fix. It is redacted like the run, and sending it twice stores it once."""
        incident, new = self.incident(id), self.body(NewFix)
        return add_fix(self.actor, incident, new, new.visibility)


class OneFix(Endpoint):
    @operation(FixSerializer)
    def get(self, id: str) -> object:
        """One fix."""
        return self.fix(id)

    @operation(FixSerializer, request=FixChange)
    def patch(self, id: str) -> object:
        """Edit, share or unshare a fix that your team wrote. Altering a tested change gives a new fix."""
        fix, asked = self.fix(id), self.body(FixChange)
        with transaction.atomic():
            if edit := asked.model_dump(include={"summary", "change"}, exclude_unset=True):
                fix = edit_fix(self.actor, fix, FixEdit(**edit))
            return share_fix(self.actor, fix, asked.visibility) if asked.visibility else fix

    @operation(None, 204)
    def delete(self, id: str) -> None:
        """Delete a fix that your team wrote, with your experiments on it. Other teams keep theirs."""
        delete_fix(self.actor, self.fix(id))
