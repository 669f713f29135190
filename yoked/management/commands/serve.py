from typing import Any

from django.core.management.base import CommandParser

from yoked.management.base import YokedCommand
from yoked.ops.server import Server
from yoked.workflows.access.accounts import first_admin
from yoked.workflows.links import DEFAULT_HOST, DEFAULT_PORT, absolute


class Command(YokedCommand):
    help = "Serve the participant's pages and the admin."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default=DEFAULT_HOST, help=f"default: {DEFAULT_HOST}")
        parser.add_argument("--port", type=int, default=DEFAULT_PORT, help="default: 8000")

    def handle(self, host: str, port: int, **options: Any) -> None:
        server = Server(host, port)
        self.stdout.write(f"Admin: {absolute('/admin/', server.site)}")
        if account := first_admin():
            self.stdout.write(f"Admin username: {account.name}\nAdmin password: {account.password}")
        self.stdout.flush()
        server.run()
