import django.db.models.deletion
from django.db import migrations, models

TAKE_THE_BANKS_KEYS = """
INSERT INTO studies_studykey (study_id, version_id, key_id)
SELECT DISTINCT b.study_id, k.version_id, k.id
FROM studies_block b
JOIN items_setentry e ON e.item_set_id = b.item_set_id
JOIN items_answerkey k ON k.version_id = e.version_id AND k."current"
"""


class Migration(migrations.Migration):
    dependencies = [
        ("items", "0003_study_keys"),
        ("studies", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="StudyKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="grade",
            name="pending",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="Its check could be slow, and is still to come.",
            ),
        ),
        migrations.AddField(
            model_name="reply",
            name="maybe_late",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="It arrived after the time limit, but may have been given within it.",
            ),
        ),
        migrations.AddIndex(
            model_name="grade",
            index=models.Index(
                condition=models.Q(("pending", True)), fields=["trial"], name="pending_grade"
            ),
        ),
        migrations.AddField(
            model_name="studykey",
            name="key",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="uses",
                to="items.answerkey",
            ),
        ),
        migrations.AddField(
            model_name="studykey",
            name="study",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="keys",
                to="studies.study",
            ),
        ),
        migrations.AddField(
            model_name="studykey",
            name="version",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="items.itemversion",
            ),
        ),
        migrations.AddConstraint(
            model_name="studykey",
            constraint=models.UniqueConstraint(fields=("study", "version"), name="study_key"),
        ),
        migrations.RunSQL(TAKE_THE_BANKS_KEYS, migrations.RunSQL.noop),
    ]
