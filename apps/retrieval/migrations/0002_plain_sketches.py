from django.db import migrations

COLUMNS = ", ".join(f"ALTER {column} SET STORAGE PLAIN" for column in ("main", "task", "behaviour"))


class Migration(migrations.Migration):
    dependencies = [("retrieval", "0001_initial")]

    operations = [migrations.RunSQL(f"ALTER TABLE retrieval_sketch {COLUMNS}", migrations.RunSQL.noop)]
