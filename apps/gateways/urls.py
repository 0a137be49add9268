from django.urls import path, re_path

from apps.gateways.hf import views as hf
from apps.gateways.otlp import http as otlp
from apps.gateways.otlp import signals

REPO = "datasets/<slug:team>/<slug:project>"

urlpatterns = [
    path(f"hf/api/{REPO}/preupload/<revision>", hf.preupload),
    path(f"hf/api/{REPO}/commit/<revision>", hf.commit),
    path(f"hf/api/{REPO}/revision/<revision>", hf.info),
    path(f"hf/api/{REPO}/tree/<revision>", hf.tree),
    path(f"hf/{REPO}/resolve/<revision>/<path:path>", hf.resolve),
    re_path("^hf/", hf.unsupported),
    path("otlp/v1/traces", otlp.export, {"signal": signals.TRACES}),
    path("otlp/v1/logs", otlp.export, {"signal": signals.LOGS}),
    re_path("^otlp/", otlp.unsupported),
]
