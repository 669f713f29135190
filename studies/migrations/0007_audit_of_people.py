from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0006_as_asked"),
    ]

    operations = [
        migrations.AlterField(
            model_name="auditentry",
            name="action",
            field=models.CharField(
                choices=[
                    ("export", "Export"),
                    ("import", "Import"),
                    ("exclusion", "Exclusion"),
                    ("regrade", "Regrade"),
                    ("identities", "Identities"),
                    ("team", "Team"),
                    ("design", "Design"),
                    ("model", "Model"),
                    ("invitations", "Invitations"),
                    ("payment", "Payment"),
                    ("erasure", "Erasure"),
                ],
                max_length=16,
            ),
        ),
    ]
