from rest_framework.response import Response

from apps.api.base import Endpoint, operation
from apps.incidents import storage
from apps.regression import step_prompt


class StepPrompt(Endpoint):
    @operation(step_prompt.StepPrompt)
    def get(self, id: str, position: int) -> object:
        """What the model was sent at this step, rebuilt from the redacted steps before it."""
        return Response(step_prompt.before(storage.read_trajectory(self.incident(id)), position).model_dump())
