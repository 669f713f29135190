from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandParser

from studies.vault.secrets import unreadable_secrets
from yoked.management.base import YokedCommand
from yoked.management.terminal import note
from yoked.ops.database import open_site
from yoked.ops.server import catch_up


class Command(YokedCommand):
    help = "Get the database ready for another web server: migrate it, and replay erasures."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--new-secret",
            action="store_true",
            help="make this machine's secret the site's, if the old one is lost or must change",
        )

    def handle(self, new_secret: bool, **options: Any) -> None:
        open_site(new_secret=new_secret)
        catch_up()
        note(unreadable_secrets())
        # No password is made here, because it would stay in the server's log.
        if not User.objects.filter(is_superuser=True).exists():
            note(["There is no administrator yet. Make one with `yoked createsuperuser`."])
