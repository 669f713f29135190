from typing import Any

from django.contrib.auth.models import User

from yoked.management.base import YokedCommand
from yoked.ops.server import replay_after_restore
from yoked.terminal import note


class Command(YokedCommand):
    help = "Get the database ready for another web server: migrate it, and replay erasures."

    def handle(self, **options: Any) -> None:
        replay_after_restore()
        # No password is made here, because it would stay in the server's log.
        if not User.objects.filter(is_superuser=True).exists():
            note(["There is no administrator yet. Make one with `yoked createsuperuser`."])
