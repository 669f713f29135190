from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("items", "0003_study_keys"),
    ]

    operations = [
        migrations.AddField(
            model_name="setentry",
            name="subtype",
            field=models.CharField(blank=True, max_length=200),
        ),
    ]
