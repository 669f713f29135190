import hashlib
from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def give_calls_to_studies(apps: Any, schema_editor: Any) -> None:
    """Each study that has a call's text among its answers gets a copy, so no grade changes."""
    calls = apps.get_model("judging", "JudgeCall").objects
    replies = apps.get_model("studies", "Reply").objects
    shared = calls.filter(study=None)
    for key in list(shared.values_list("key", flat=True).distinct()):
        by_digest: dict[str, list[int]] = {}
        answers = replies.filter(trial__entry__version__keys=key)
        for text, study in answers.values_list("value", "trial__block__study").distinct():
            by_digest.setdefault(hashlib.sha256(text.encode()).hexdigest(), []).append(study)
        for call in shared.filter(key=key):
            for number, study in enumerate(by_digest.get(call.digest, ())):
                call.study_id, call.pk = study, None if number else call.pk
                call.save_base(raw=True)  # which keeps the time of the call
    shared.delete()
    # PostgreSQL cannot alter a table while checks on its changed rows are pending.
    schema_editor.connection.check_constraints()


def study_field(**options: Any) -> Any:
    return models.ForeignKey(
        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="studies.study", **options
    )


class Migration(migrations.Migration):
    dependencies = [("judging", "0002_jobs")]

    operations = [
        migrations.RemoveConstraint("judgecall", "one_judge_call"),
        migrations.AddField("judgecall", "study", study_field(null=True)),
        migrations.RunPython(give_calls_to_studies, migrations.RunPython.noop),
        migrations.AlterField("judgecall", "study", study_field()),
        migrations.AddConstraint(
            "judgecall",
            models.UniqueConstraint(
                fields=("judge", "study", "key", "digest", "attempt"), name="one_judge_call"
            ),
        ),
    ]
