from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def keep_promises(apps: Any, schema_editor: Any) -> None:
    """Who saw the terms was not recorded, so take it that everyone who joined has."""
    enrolments = apps.get_model("participants", "Enrolment").objects
    left_out = apps.get_model("recruitment", "LeftOut").objects
    bonuses = apps.get_model("recruitment", "Bonus").objects
    previews = enrolments.filter(
        recruit__recruiter="prolific", recruit__session_id__regex=r"^0[0-9a-z]{9,13}$"
    )
    for preview in previews:
        left_out.create(enrolment=preview, preview=True)
    people = enrolments.filter(
        respondent__preview=False, respondent__cohort__simulated=False, left_out=None
    )
    for scheme in apps.get_model("recruitment", "BonusScheme").objects.all():
        bonuses.filter(file__cohort__study=scheme.study_id).update(maximum=scheme.maximum)
        if last := people.filter(respondent__cohort__study=scheme.study_id).order_by("pk").last():
            scheme.promised, scheme.last_without_exception = scheme.maximum, last.pk
            scheme.save()
    # These amounts passed over questions that the terms counted.
    bonuses.filter(
        models.Q(enrolment__respondent__trials__entry__role="attention")
        | ~models.Q(file__cohort__study__bonus_scheme__rule="accuracy")
    ).update(final=False)


class Migration(migrations.Migration):
    dependencies = [
        ("participants", "0001_initial"),
        ("recruitment", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="bonusscheme",
            name="last_without_exception",
            field=models.PositiveBigIntegerField(
                default=0,
                help_text="The terms that enrolments up to this one read did not say that questions without a right answer do not count, so they count where that pays more.",
            ),
        ),
        migrations.AddField(
            model_name="bonusscheme",
            name="promised",
            field=models.DecimalField(
                decimal_places=2,
                default=0,
                help_text="The most that anyone has been shown.",
                max_digits=9,
            ),
        ),
        migrations.AddField(
            model_name="bonus",
            name="maximum",
            field=models.DecimalField(
                decimal_places=2,
                default=0,
                help_text="The largest bonus when it was filed.",
                max_digits=9,
            ),
        ),
        migrations.CreateModel(
            name="LeftOut",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "preview",
                    models.BooleanField(
                        default=False, help_text="The team was trying its own link."
                    ),
                ),
                (
                    "enrolment",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="left_out",
                        to="participants.enrolment",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            "bonus",
            "final",
            models.BooleanField(
                default=True,
                help_text="If not, it may be short of the terms; a later file pays the rest.",
            ),
        ),
        migrations.AlterField(
            "bonus",
            "enrolment",
            models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="bonuses",
                to="participants.enrolment",
            ),
        ),
        migrations.AddConstraint(
            "bonus", models.UniqueConstraint(fields=("enrolment", "final"), name="one_bonus_each")
        ),
        migrations.RunPython(keep_promises, migrations.RunPython.noop),
    ]
