from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("items", "0002_rewrites"),
    ]

    operations = [
        migrations.AddField(
            model_name="answerkey",
            name="of_bank",
            field=models.BooleanField(
                db_default=True,
                default=True,
                help_text="If not, it was made for some studies alone.",
            ),
        ),
    ]
