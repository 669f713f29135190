from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def record_earlier_imports(apps: Any, schema_editor: Any) -> None:
    """What a study has imported so far counts as one import."""
    Study, Trial = apps.get_model("studies", "Study"), apps.get_model("studies", "Trial")
    for study in Study.objects.filter(cohorts__imported=True).distinct():
        trials = Trial.objects.filter(
            respondent__cohort__study=study, respondent__cohort__imported=True
        )
        summary = f"{trials.count():,} trials: all that was imported before this upgrade."
        trials.update(added_by=study.imports.create(actor="upgrade", summary=summary))


class Migration(migrations.Migration):
    dependencies = [
        ("items", "0003_study_keys"),
        ("studies", "0002_study_keys"),
    ]

    operations = [
        migrations.AddField(
            model_name="study",
            name="staged_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.CreateModel(
            name="ResultImport",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("actor", models.CharField(max_length=150)),
                ("summary", models.TextField()),
                (
                    "changes",
                    models.JSONField(
                        default=dict,
                        help_text="For each stored fact that it changed, the ids of the rows.",
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="imports",
                        to="studies.study",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.AddField(
            model_name="trial",
            name="added_by",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="trials",
                to="studies.resultimport",
            ),
        ),
        migrations.AddIndex(
            model_name="trial",
            index=models.Index(
                condition=models.Q(("added_by__isnull", False)),
                fields=["added_by", "id"],
                name="imported_trial",
            ),
        ),
        migrations.RunPython(record_earlier_imports, migrations.RunPython.noop),
    ]
