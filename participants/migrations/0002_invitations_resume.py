from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def let_used_invitations_resume(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """But not where staff replaced the person's code, since their slip may have been lost."""
    alias = schema_editor.connection.alias
    codes = apps.get_model("participants", "PrivateCode")
    audit = apps.get_model("studies", "AuditEntry").objects.using(alias)
    replaced = audit.filter(detail="Replaced their private code.", respondent__isnull=False)
    used = (
        apps.get_model("participants", "Invitation")
        .objects.using(alias)
        .filter(enrolment__isnull=False)
        .exclude(digest="")
        .exclude(enrolment__respondent__in=replaced.values("respondent"))
    )
    codes.objects.using(alias).bulk_create(
        [
            codes(enrolment_id=each.enrolment_id, digest=each.digest, resumes_only=True)
            for each in used
        ],
        ignore_conflicts=True,
    )


class Migration(migrations.Migration):
    dependencies = [("participants", "0001_initial")]

    operations = [
        migrations.AlterField(
            model_name="privatecode",
            name="resumes_only",
            field=models.BooleanField(
                default=False,
                help_text="Others may know it, as with an invitation's code, "
                "so it neither downloads nor erases.",
            ),
        ),
        migrations.RunPython(let_used_invitations_resume, migrations.RunPython.noop),
    ]
