import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("teams", "0005_runs"),
    ]

    operations = [
        migrations.AddField(
            model_name="membership",
            name="is_from_groups",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="project",
            name="titles_only",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="project",
            name="tracker",
            field=models.CharField(
                choices=[("github", "GitHub"), ("gitlab", "GitLab"), ("jira", "Jira")], max_length=10, null=True
            ),
        ),
        migrations.AddField(
            model_name="project",
            name="tracker_url",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="team",
            name="deleted_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="team",
            name="first_slug",
            field=models.SlugField(db_index=False, default=""),
        ),
        migrations.AddField(
            model_name="team",
            name="former_slugs",
            field=django.contrib.postgres.fields.ArrayField(base_field=models.SlugField(), default=list, size=None),
        ),
        migrations.CreateModel(
            name="GroupMapping",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("group", models.CharField(max_length=255)),
                (
                    "role",
                    models.CharField(
                        choices=[("owner", "Owner"), ("member", "Member"), ("viewer", "Viewer")], max_length=10
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="group_mappings",
                        to="teams.team",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("team", "group"), name="one_role_per_group")],
            },
        ),
    ]
