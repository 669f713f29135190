from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("items", "0002_rewrites"),
    ]

    operations = [
        migrations.AlterField(
            model_name="bank",
            name="owner",
            field=models.ForeignKey(
                blank=True,
                help_text="May change the bank. Without one, all staff may use it.",
                null=True,
                on_delete=models.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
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
