from typing import Any

from django.core.management.base import CommandParser

from studies.design import find_study
from studies.rights import TeamRole
from yoked.management.base import YokedCommand
from yoked.management.terminal import say
from yoked.workflows.access.invitations import invite


class Command(YokedCommand):
    help = "Print a single-use link with which a colleague makes an account and joins a study."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study")
        parser.add_argument("invitee", metavar="NAME_OR_EMAIL")
        roles = "|".join(TeamRole)
        parser.add_argument("--role", metavar=roles, default="analyst", help="default: analyst")
        parser.add_argument("--sees-identities", action="store_true", help="such as Prolific ids")

    def handle(self, study: str, invitee: str, role: str, **options: Any) -> None:
        identities = options["sees_identities"]
        sent = invite(None, invitee, find_study(study), role=role, sees_identities=identities)
        self.stdout.write(sent.url)
        if sent.mail_problem:
            say(f"{sent.mail_problem}.")
        fate = f"It was mailed to {sent.invitee}." if sent.mailed else "Pass it on yourself."
        say(f"The link works once, for {sent.days} days. {fate}")
