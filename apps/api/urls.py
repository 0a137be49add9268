from csp.decorators import csp_update
from django.urls import include, path, re_path
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from apps.api.endpoints import (
    categories,
    diagnoses,
    experiments,
    fixes,
    history,
    incidents,
    locate,
    notes,
    problems,
    redaction,
    retrieve,
    status,
    tokens,
    uploads,
)
from apps.api.errors import no_such_route

v1 = [
    path("uploads", uploads.Uploads.as_view()),
    path("uploads/<slug:id>", uploads.OneUpload.as_view()),
    path("uploads/<slug:id>/retry", uploads.UploadRetry.as_view()),
    path("convert", uploads.Convert.as_view()),
    path("incidents", incidents.Incidents.as_view()),
    path("incidents/<slug:id>", incidents.OneIncident.as_view()),
    path("incidents/<slug:id>/steps", incidents.Steps.as_view()),
    path("incidents/<slug:id>/bundle", incidents.IncidentBundle.as_view()),
    path("incidents/<slug:id>/diagnoses", diagnoses.Diagnoses.as_view()),
    path("incidents/<slug:id>/comparison", diagnoses.Comparison.as_view()),
    path("incidents/<slug:id>/suspects", locate.Suspects.as_view()),
    path("incidents/<slug:id>/fixes", fixes.Fixes.as_view()),
    path("incidents/<slug:id>/hide", redaction.HideText.as_view()),
    path("diagnoses/<slug:id>", diagnoses.OneDiagnosis.as_view()),
    path("diagnoses/<slug:id>/correction", diagnoses.DiagnosisCorrection.as_view()),
    path("fixes/<slug:id>", fixes.OneFix.as_view()),
    path("fixes/<slug:id>/experiments", experiments.Experiments.as_view()),
    path("fixes/<slug:id>/replications", experiments.Replications.as_view()),
    path("incidents/<slug:id>/category", categories.IncidentCategory.as_view()),
    path("incidents/<slug:id>/notes", notes.Notes.as_view()),
    path("incidents/<slug:id>/compare/<slug:other>", locate.FirstDifference.as_view()),
    path("notes/<slug:id>", notes.OneNote.as_view()),
    path("categories", categories.Categories.as_view()),
    path("categories/<key:id>", categories.OneCategory.as_view()),
    path("inductions", categories.Inductions.as_view()),
    path("inductions/<slug:id>", categories.OneInduction.as_view()),
    path("trends", categories.Trends.as_view()),
    path("problems", problems.Problems.as_view()),
    path("problems/<slug:id>", problems.OneProblem.as_view()),
    path("problems/<slug:id>/merge", problems.ProblemMerge.as_view()),
    path("problems/<slug:id>/split", problems.ProblemSplit.as_view()),
    path("redaction/policy", redaction.RedactionPolicy.as_view()),
    path("redaction/preview", redaction.RedactionPreview.as_view()),
    path("retrieve", retrieve.Retrieve.as_view()),
    path("locate", locate.Locate.as_view()),
    path("project", status.OwnProject.as_view()),
    path("tokens", tokens.Tokens.as_view()),
    path("tokens/<slug:id>", tokens.OneToken.as_view()),
    path("audit", history.AuditLog.as_view()),
    path("events", history.Events.as_view()),
    path("status", status.Status.as_view()),
]

# Swagger UI styles its elements inline.
docs = csp_update({"style-src": ["'self'", "'unsafe-inline'"]})(SpectacularSwaggerSplitView.as_view(url_name="schema"))

urlpatterns = [
    path("v1/", include(v1)),
    path("schema", SpectacularJSONAPIView.as_view(), name="schema"),
    path("docs", docs, name="api_docs"),
    re_path("", no_such_route),
]
