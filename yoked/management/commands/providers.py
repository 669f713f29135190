import sys
from getpass import getpass
from typing import Any

from django.core.management.base import CommandParser

from model_runs.providers import plain_name, provider_names
from tablefiles.errors import InputError
from tablefiles.wording import counted
from yoked.management.base import YokedCommand, add_settings, given_settings
from yoked.workflows.services import providers

_SETTINGS = {name: field for name, field in providers.PROVIDER.items() if name != "name"}


class Command(YokedCommand):
    help = "List the providers of models, or store, test or remove one."

    def add_arguments(self, parser: CommandParser) -> None:
        one_of = parser.add_mutually_exclusive_group()
        one_of.add_argument("--test", metavar="NAME", help="list its models, which costs nothing")
        one_of.add_argument("--set", metavar="NAME", help="add it or change it")
        one_of.add_argument("--remove", metavar="NAME")
        add_settings(parser, _SETTINGS)["url"].required = False
        parser.add_argument(
            "--ask-key", action="store_true", help="type its key, or pipe it to standard input"
        )

    def handle(self, test: str | None, remove: str | None, **options: Any) -> None:
        given = given_settings(options, _SETTINGS)
        if options["set"]:
            self._set(plain_name(options["set"]), given, _key() if options["ask_key"] else None)
        elif given or options["ask_key"]:
            raise InputError("Name the provider that these settings are for, with --set.")
        elif remove:
            providers.remove_provider(None, remove)
        elif test:
            outcome = providers.try_provider(None, test)
            if outcome.problem:
                raise InputError(outcome.problem)
            self.stdout.write("\n".join(outcome.model_ids))
            return
        for each in providers.provider_summaries():
            facts = [each.url, "with a key" if each.has_key else "no key"]
            facts.append("stored" if each.stored else "from the environment")
            if each.test:
                facts.append(each.test.problem or counted(len(each.models), "model"))
            self.stdout.write(f"{each.name}: {each.problem or ', '.join(facts)}")

    def _set(self, name: str, given: dict[str, Any], key: str | None) -> None:
        if name in provider_names():
            providers.change_provider(None, name, given, key)
        else:
            providers.add_provider(None, {"name": name, "url": "", **given}, key or "")


def _key() -> str:
    """Never a flag's value, which other users of the machine could see."""
    return (getpass("Key: ") if sys.stdin.isatty() else sys.stdin.readline()).strip()
