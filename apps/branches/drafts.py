from pydantic import Field

from apps.branches.models import Arm
from apps.incidents.drafts import Strict


class TrialPlace(Strict):
    arm: Arm
    index: int = Field(ge=0, description="The trial's place in its arm, from 0.")
