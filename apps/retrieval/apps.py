from django.apps import AppConfig


class RetrievalConfig(AppConfig):
    name = "apps.retrieval"

    def ready(self) -> None:
        from apps.retrieval import indexing  # noqa: F401 (connects its hooks)
