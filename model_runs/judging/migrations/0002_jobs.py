from typing import Any

import django.core.validators
import django.db.models.deletion
from django.db import migrations, models
from django.db.models import Count, Max, Sum


def give_appointments_jobs(apps: Any, schema_editor: Any) -> None:
    """Judging keeps its state, and its spend starts from the judge's calls on the study's items."""
    Job, AnswerKey = apps.get_model("jobs", "Job"), apps.get_model("items", "AnswerKey")
    for appointment in apps.get_model("judging", "Appointment").objects.all():
        if appointment.background:
            state = "active"
        elif appointment.problem:
            state = "stopped"
        else:
            state = "done" if 0 < appointment.total <= appointment.done else "paused"
        appointment.job = Job.objects.create(
            kind="judge",
            key=f"{appointment.study_id}/{appointment.judge_id}",
            study_id=appointment.study_id,
            state=state,
            done=appointment.done,
            total=appointment.total,
            problem=appointment.problem,
        )
        keys = AnswerKey.objects.filter(
            version__entries__item_set__blocks__study=appointment.study_id
        )
        calls = apps.get_model("judging", "JudgeCall").objects.filter(
            judge=appointment.judge_id, key__in=keys
        )
        spend = calls.aggregate(
            count=Count("pk"),
            asked=Sum("input_tokens", default=0),
            said=Sum("output_tokens", default=0),
            longest=Max("output_tokens", default=0),
        )
        appointment.call_count, appointment.longest_output = spend["count"], spend["longest"]
        appointment.input_tokens, appointment.output_tokens = spend["asked"], spend["said"]
        appointment.save()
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
    dependencies = [("jobs", "0001_initial"), ("judging", "0001_initial")]

    operations = [
        migrations.AddField("appointment", "job", job_field(null=True)),
        migrations.AddField(
            model_name="appointment",
            name="call_count",
            field=models.PositiveBigIntegerField(default=0, editable=False),
        ),
        migrations.AddField(
            model_name="appointment",
            name="input_price",
            field=models.FloatField(
                blank=True,
                help_text="Per million tokens.",
                null=True,
                validators=[django.core.validators.MinValueValidator(0)],
            ),
        ),
        migrations.AddField(
            model_name="appointment",
            name="input_tokens",
            field=models.PositiveBigIntegerField(default=0, editable=False),
        ),
        migrations.AddField(
            model_name="appointment",
            name="longest_input",
            field=models.PositiveIntegerField(default=0, editable=False),
        ),
        migrations.AddField(
            model_name="appointment",
            name="longest_output",
            field=models.PositiveIntegerField(default=0, editable=False),
        ),
        migrations.AddField(
            model_name="appointment",
            name="max_cost",
            field=models.FloatField(
                blank=True,
                help_text="Stop at this spend, in the currency of the prices.",
                null=True,
                validators=[django.core.validators.MinValueValidator(0)],
            ),
        ),
        migrations.AddField(
            model_name="appointment",
            name="max_total_tokens",
            field=models.PositiveBigIntegerField(
                blank=True,
                help_text="Stop at this many tokens, input and output together.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="appointment",
            name="output_price",
            field=models.FloatField(
                blank=True,
                help_text="Per million tokens.",
                null=True,
                validators=[django.core.validators.MinValueValidator(0)],
            ),
        ),
        migrations.AddField(
            model_name="appointment",
            name="output_tokens",
            field=models.PositiveBigIntegerField(default=0, editable=False),
        ),
        migrations.AddField(
            model_name="appointment",
            name="refused_parameters",
            field=models.JSONField(default=list, editable=False),
        ),
        migrations.AlterField(
            model_name="appointment",
            name="concurrency",
            field=models.PositiveIntegerField(
                default=8,
                help_text="How many requests may be under way at once.",
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(256),
                ],
            ),
        ),
        migrations.RunPython(give_appointments_jobs),
        migrations.RemoveField(
            model_name="appointment",
            name="background",
        ),
        migrations.RemoveField(
            model_name="appointment",
            name="done",
        ),
        migrations.RemoveField(
            model_name="appointment",
            name="problem",
        ),
        migrations.RemoveField(
            model_name="appointment",
            name="total",
        ),
        migrations.RemoveField(
            model_name="judge",
            name="held_until",
        ),
        migrations.RemoveField(
            model_name="judge",
            name="holder",
        ),
        migrations.RemoveField(
            model_name="judge",
            name="host",
        ),
        migrations.RemoveField(
            model_name="judge",
            name="pid",
        ),
        migrations.AlterField("appointment", "job", job_field()),
    ]
