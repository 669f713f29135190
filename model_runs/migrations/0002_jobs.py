from typing import Any

import django.core.validators
import django.db.models.deletion
from django.db import migrations, models
from django.db.models import Max


def give_runs_jobs(apps: Any, schema_editor: Any) -> None:
    """A run keeps its state. The trials that its workers held are free; failed ones stay aside."""
    Job, Run = apps.get_model("jobs", "Job"), apps.get_model("model_runs", "Run")
    for run in Run.objects.all():
        run.job = Job.objects.create(
            kind="model-run",
            key=str(run.cohort_id),
            study_id=run.study_id,
            state=run.state,
            background=run.background,
            problem=run.problem,
        )
        longest = run.calls.aggregate(asked=Max("input_tokens"), said=Max("output_tokens"))
        run.longest_input, run.longest_output = longest["asked"] or 0, longest["said"] or 0
        run.save()
    apps.get_model("model_runs", "HeldTrial").objects.exclude(worker=None).delete()
    # PostgreSQL cannot alter a table while checks on its changed rows are pending.
    schema_editor.connection.check_constraints()


def job_field(**options: Any) -> Any:
    return models.ForeignKey(
        editable=False,
        on_delete=django.db.models.deletion.CASCADE,
        related_name="+",
        to="jobs.job",
        **options,
    )


class Migration(migrations.Migration):
    dependencies = [("jobs", "0001_initial"), ("model_runs", "0001_initial")]

    operations = [
        migrations.RenameModel("Claim", "HeldTrial"),
        migrations.AddField("run", "job", job_field(null=True)),
        migrations.AddField(
            "run", "longest_input", models.PositiveIntegerField(default=0, editable=False)
        ),
        migrations.AddField(
            "run", "longest_output", models.PositiveIntegerField(default=0, editable=False)
        ),
        migrations.RunPython(give_runs_jobs),
        migrations.AlterField("run", "job", job_field()),
        migrations.RemoveField(
            model_name="heldtrial",
            name="worker",
        ),
        migrations.RemoveField(
            model_name="run",
            name="background",
        ),
        migrations.RemoveField(
            model_name="run",
            name="problem",
        ),
        migrations.RemoveField(
            model_name="run",
            name="state",
        ),
        migrations.AddField(
            model_name="heldtrial",
            name="claim",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="jobs.claim",
            ),
        ),
        migrations.AlterField(
            model_name="heldtrial",
            name="trial",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                primary_key=True,
                related_name="held",
                serialize=False,
                to="studies.trial",
            ),
        ),
        migrations.CreateModel(
            name="Share",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("provider", models.CharField(max_length=100)),
                (
                    "slots",
                    models.PositiveIntegerField(
                        default=0, help_text="Requests that it may have under way."
                    ),
                ),
                (
                    "calls",
                    models.PositiveIntegerField(
                        default=0, help_text="Requests that it has under way."
                    ),
                ),
                ("most_tokens", models.PositiveBigIntegerField(default=0)),
                ("most_cost", models.FloatField(default=0)),
                (
                    "counted",
                    models.PositiveBigIntegerField(
                        default=0, help_text="Its calls in the job's spend."
                    ),
                ),
                (
                    "claim",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.claim",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="jobs.job"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="VariantPass",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "concurrency",
                    models.PositiveIntegerField(
                        default=8,
                        help_text="How many requests may be under way at once.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(256),
                        ],
                    ),
                ),
                (
                    "input_price",
                    models.FloatField(
                        blank=True,
                        help_text="Per million tokens.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                    ),
                ),
                (
                    "output_price",
                    models.FloatField(
                        blank=True,
                        help_text="Per million tokens.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                    ),
                ),
                (
                    "max_cost",
                    models.FloatField(
                        blank=True,
                        help_text="Stop at this spend, in the currency of the prices.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                    ),
                ),
                (
                    "max_total_tokens",
                    models.PositiveBigIntegerField(
                        blank=True,
                        help_text="Stop at this many tokens, input and output together.",
                        null=True,
                    ),
                ),
                ("refused_parameters", models.JSONField(default=list, editable=False)),
                ("call_count", models.PositiveBigIntegerField(default=0, editable=False)),
                ("input_tokens", models.PositiveBigIntegerField(default=0, editable=False)),
                ("output_tokens", models.PositiveBigIntegerField(default=0, editable=False)),
                ("longest_input", models.PositiveIntegerField(default=0, editable=False)),
                ("longest_output", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "role",
                    models.CharField(
                        choices=[("writer", "Writer"), ("checker", "Checker")], max_length=16
                    ),
                ),
                ("provider", models.CharField(max_length=100)),
                ("model", models.CharField(max_length=200)),
                (
                    "job",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.DeleteModel(
            name="Worker",
        ),
    ]
