from typing import Any

from django.apps import AppConfig
from django.db import connection
from django.db.models.signals import post_migrate

from apps.incidents import seeds


class TaxonomyConfig(AppConfig):
    name = "apps.taxonomy"

    def ready(self) -> None:
        post_migrate.connect(plant_seeds, sender=self)


def plant_seeds(**kwargs: Any) -> None:
    """After each migration, so that a release can reword them."""
    from apps.incidents.groups import Category  # models are not ready when this module loads

    if Category._meta.db_table not in connection.introspection.table_names():
        return
    planted: dict[str, Category] = {}
    for key, description in (seeds.FAMILIES | seeds.MODES).items():
        parent = planted.get(key.rpartition(".")[0])
        fields = {"name": seeds.name_of(key), "description": description, "parent": parent, "state": "accepted"}
        planted[key], _ = Category.objects.update_or_create(key=key, defaults={"is_seed": True, **fields})
