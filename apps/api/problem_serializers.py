from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from apps.api.endpoints.rates import RateSerializer
from apps.api.serializers import DiagnosisSerializer, FixSerializer
from apps.incidents.groups import Problem
from apps.lessons import shared_fixes
from apps.problems.details import Details


class ProblemSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="uid")
    title = serializers.CharField()
    title_source = serializers.ChoiceField(Problem.TitleSource.choices)
    kind = serializers.CharField(help_text="Of its fault. With `unknown`, its runs may have little in common.")
    incident = serializers.CharField(help_text="Its first. `GET incidents?problem=` lists them all.")
    project = serializers.CharField()
    state = serializers.ChoiceField(Problem.State.choices)
    assignee = serializers.CharField(source="assignee.user.email", allow_null=True)
    ticket = serializers.CharField(allow_null=True)
    first_seen = serializers.DateTimeField()
    last_seen = serializers.DateTimeField()
    occurrences = serializers.IntegerField()
    daily = serializers.ListField(child=serializers.IntegerField(), help_text="Occurrences on the last 14 days.")
    users = serializers.IntegerField()
    first_release = serializers.CharField(allow_null=True)
    last_release = serializers.CharField(allow_null=True)
    fix = serializers.CharField(source="resolution.fix.uid", allow_null=True)
    resolved_at = serializers.DateTimeField(source="resolution.made_at", allow_null=True)
    resolved_in = serializers.CharField(allow_null=True, help_text="A release.")
    ignored_until = serializers.DateTimeField(source="triage.until", allow_null=True)
    ignored_until_weekly = serializers.IntegerField(
        source="triage.until_weekly", allow_null=True, help_text="It opens again at so many occurrences in seven days."
    )


class TagShareSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    value = serializers.CharField()
    share = serializers.FloatField(help_text="Of the problem's runs.")
    base_share = serializers.FloatField(help_text="Of all the project's runs.")
    is_tied = serializers.BooleanField(help_text="The gap is too wide for chance.")


class TraitSerializer(serializers.Serializer[Any]):
    text = serializers.CharField()
    runs = serializers.IntegerField()
    of_runs = serializers.IntegerField()
    passed = serializers.IntegerField()
    of_passed = serializers.IntegerField()


class ExampleSerializer(serializers.Serializer[Any]):
    incident = serializers.CharField(source="incident.uid")
    title = serializers.CharField(source="incident.title")
    position = serializers.IntegerField(source="finding.position", allow_null=True)
    cause = serializers.CharField(source="finding.text", allow_null=True)
    is_omission = serializers.BooleanField(source="finding.is_omission", default=False)
    nearest_passed_run = serializers.CharField(allow_null=True)


class RegressionSerializer(serializers.Serializer[Any]):
    incident = serializers.CharField(source="incident.uid")
    release = serializers.CharField(allow_null=True)
    happened_at = serializers.DateTimeField()


class PartSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="uid")
    title = serializers.CharField()


class MergeSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="uid")
    author = serializers.CharField()
    created_at = serializers.DateTimeField()
    problems = PartSerializer(source="parts", many=True)


class DetailsSerializer(serializers.Serializer[Any]):
    problem = ProblemSerializer(source="summary")
    rate = RateSerializer(source="rates.total")
    by_day = RateSerializer(many=True)
    by_release = RateSerializer(many=True, help_text="The newest first.")
    tags = TagShareSerializer(many=True, help_text="Those that its runs have more often than others.")
    traits = TraitSerializer(many=True, help_text="What its runs share and passed runs mostly lack.")
    examples = ExampleSerializer(many=True)
    regression = RegressionSerializer(allow_null=True, help_text="If it has regressed, the latest run that shows it.")
    diagnosis = DiagnosisSerializer(allow_null=True, help_text="The one confirmed for the whole problem.")
    diagnoses = DiagnosisSerializer(many=True, help_text="The best ten of its incidents'.")
    fixes = FixSerializer(many=True)
    shared_fixes = serializers.SerializerMethodField(help_text="Other teams' verified fixes for a like failure.")
    merges = MergeSerializer(many=True, help_text="Those that can be undone, the newest first.")
    split_from = serializers.CharField(source="split_from.uid", allow_null=True)

    @extend_schema_field(FixSerializer(many=True))
    def get_shared_fixes(self, details: Details) -> object:
        return FixSerializer(shared_fixes.for_problem(details.problem), many=True, context=self.context).data


class GroupSerializer(serializers.Serializer[Any]):
    title = serializers.CharField()
    incidents = serializers.IntegerField()
    problems = serializers.IntegerField(help_text="That they are in now.")
    joins = serializers.CharField(source="joins.problem.uid", allow_null=True, help_text="A problem with this fault.")
    regresses = serializers.BooleanField(help_text="That problem is resolved, and some of these runs came later.")


class RegroupingSerializer(serializers.Serializer[Any]):
    problems = serializers.IntegerField(help_text="That would be regrouped.")
    kept = serializers.IntegerField(help_text="That people have decided on. They keep their incidents.")
    waiting = serializers.IntegerField(help_text="Incidents that the hub has yet to read. Until 0, `groups` is empty.")
    groups = GroupSerializer(many=True)
