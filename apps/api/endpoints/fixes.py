from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Endpoint, NewestFirst
from apps.api.endpoints.incidents import LAYER_VISIBILITY, VisibilityChange
from apps.api.serializers import FixSerializer
from apps.fixes.drafts import FixDraft
from apps.teams.models import Visibility
from apps.usecases.fixes import add_fix, delete_fix, share_fix


class NewFix(FixDraft):
    visibility: Visibility | None = Field(None, description=LAYER_VISIBILITY)


class Fixes(Endpoint):
    pagination_class = NewestFirst

    @extend_schema(responses=FixSerializer(many=True))
    def get(self, request: Request, id: str) -> Response:
        """An incident's fixes, newest first."""
        visible = self.incident(id).fixes.visible_to(self.actor.team).select_related("team")
        return self.page_reply(FixSerializer, self.page(visible))

    @extend_schema(request=NewFix, responses={201: FixSerializer})
    def post(self, request: Request, id: str) -> Response:
        """Propose a fix. It is redacted like the run, and sending it twice stores it once."""
        incident, new = self.incident(id), self.body(NewFix)
        return self.reply(FixSerializer, add_fix(self.actor, incident, new, new.visibility), 201)


class OneFix(Endpoint):
    @extend_schema(responses=FixSerializer)
    def get(self, request: Request, id: str) -> Response:
        """One fix."""
        return self.reply(FixSerializer, self.fix(id))

    @extend_schema(request=VisibilityChange, responses=FixSerializer)
    def patch(self, request: Request, id: str) -> Response:
        """Share or unshare a fix that your team wrote."""
        return self.reply(FixSerializer, share_fix(self.actor, self.fix(id), self.body(VisibilityChange).visibility))

    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: str) -> Response:
        """Delete a fix that your team wrote, with your experiments on it. Other teams keep theirs."""
        delete_fix(self.actor, self.fix(id))
        return Response(status=204)
