from typing import Any

from django.db import migrations, models

SETTINGS = {
    "completed_code": "completed_code",
    "screened_out_code": "screened_out_code",
    "no_consent_code": "no_consent_code",
    "full_code": "full_code",
    "left_code": "left_code",
    "workspace_id": "workspace_id",
    "completed_url": "completed_url",
    "screened_out_url": "screened_out_url",
    "sona_site": "site",
    "experiment_id": "experiment_id",
    "credit_token": "credit_token",
}


def gather_settings(apps: Any, schema_editor: Any) -> None:
    for listing in apps.get_model("recruitment", "Listing").objects.all():
        values = {name: getattr(listing, column) for column, name in SETTINGS.items()}
        listing.settings = {name: value for name, value in values.items() if value}
        listing.save(update_fields=["settings"])


class Migration(migrations.Migration):
    dependencies = [("recruitment", "0002_promises")]

    operations = [
        migrations.AddField(
            "listing",
            "settings",
            models.JSONField(default=dict, help_text="From the service's form."),
        ),
        migrations.RunPython(gather_settings, migrations.RunPython.noop),
        *(migrations.RemoveField("listing", column) for column in SETTINGS),
        migrations.AlterField("listing", "recruiter", models.CharField(max_length=16)),
        migrations.AlterField("recruit", "recruiter", models.CharField(max_length=16)),
        migrations.AlterField(
            "bonusfile", "recruiter", models.CharField(blank=True, max_length=16)
        ),
        migrations.AlterField(
            "recruit",
            "site",
            models.CharField(
                blank=True,
                help_text="The listing's setting “site”, where each site numbers its people for itself.",
                max_length=200,
            ),
        ),
    ]
