from pydantic import Field

from apps.api.base import Endpoint, operation
from apps.api.endpoints.incidents import LAYER_VISIBILITY
from apps.api.serializers import FixSerializer
from apps.fixes.drafts import FixDraft
from apps.incidents.drafts import VisibilityChange
from apps.teams.models import Visibility
from apps.usecases.fixes import add_fix, delete_fix, share_fix


class NewFix(FixDraft):
    visibility: Visibility | None = Field(None, description=LAYER_VISIBILITY)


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

    @operation(FixSerializer, request=VisibilityChange)
    def patch(self, id: str) -> object:
        """Share or unshare a fix that your team wrote."""
        return share_fix(self.actor, self.fix(id), self.body(VisibilityChange).visibility)

    @operation(None, 204)
    def delete(self, id: str) -> None:
        """Delete a fix that your team wrote, with your experiments on it. Other teams keep theirs."""
        delete_fix(self.actor, self.fix(id))
