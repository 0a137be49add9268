from typing import Any

from django.apps import AppConfig
from django.apps import apps as registry
from django.apps.registry import Apps
from django.db.models.signals import post_migrate

from apps.incidents import seeds


class TaxonomyConfig(AppConfig):
    name = "apps.taxonomy"

    def ready(self) -> None:
        post_migrate.connect(plant_seeds, sender=self)


def plant_seeds(apps: Apps = registry, **kwargs: Any) -> None:
    """After each migration, so that a release can reword them. `apps` has the models as far as they are migrated."""
    try:
        model = apps.get_model("incidents", "Category")
    except LookupError:
        return
    planted: dict[str, Any] = {}
    for key, description in (seeds.FAMILIES | seeds.MODES).items():
        parent = planted.get(key.rpartition(".")[0])
        fields = {"name": seeds.name_of(key), "description": description, "parent": parent, "state": "accepted"}
        planted[key], _ = model.objects.update_or_create(key=key, defaults={"is_seed": True, **fields})
