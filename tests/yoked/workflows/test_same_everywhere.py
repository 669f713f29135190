"""Imports, exports and decisions about people: each front end refuses and logs the same."""

import html
from contextlib import suppress

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from items.models import Bank, ItemSet
from participants.recruitment.models import BonusFile, BonusScheme, Listing
from studies.models import ResultImport, Trial
from studies.team import NOT_IN_ROLE
from tablefiles.errors import InputError
from tests.support import answering
from tests.support.builders import make_study
from yoked.workflows import (
    banks,
    downloads,
    keys,
    people,
    reports,
    result_imports,
)
from yoked.workflows.access import accounts
from yoked.workflows.options import ReleaseForm, ResultImportForm, SubsetForm, TableForm
from yoked.workflows.services import recruitment

API = "/api/v1/studies/study/"
RESULTS = "respondent,kind,cohort,item,answer\nada,human,lab,france,B\n"
ITEMS = "question,answer\nWhat is 1 + 1?,2\n"


def flags(values):
    return [f"--{name.replace('_', '-')}={value}" for name, value in values.items()]


class FrontEnds:
    """Each method asks for one thing through every front end, and yields what each was told."""

    def __init__(self, role, command, folder):
        self.study, self.command, self.folder = make_study(), command, folder
        self.person = answering.person(self.study, "Bea")
        self.user = User.objects.create(username="ann", is_staff=True)
        self.study.memberships.create(user=self.user, role=role)
        token = accounts.new_token(self.user, "test")
        self.client = Client(headers={"Authorization": f"Bearer {token}"})
        self.client.force_login(self.user)
        self.page = f"/admin/studies/study/{self.study.pk}/"

    def export(self, values, what="export"):
        send = self.client.post if what == "release" else self.client.get
        yield self.told(send(f"{self.page}{what}/", values, follow=True))
        yield self.told(self.client.get(f"{API}{what}/", values))
        format = {"format": "release"} if what == "release" else {}
        yield self.cli("export", "study", "--out", self.folder / "out", *flags(format | values))

    def release(self, values):
        return self.export(values, "release")

    def import_results(self, values):
        url = self.page + "import-results/"
        response = self.client.post(url, {"files": self.upload(RESULTS)}, follow=True)
        if response.status_code == 200:
            given = {"ticket": response.context["form"]["ticket"].value(), **values}
            shown = self.client.post(url, given, follow=True).context.get("shown", "")
            response = self.client.post(url, {**given, "store": "", "shown": shown}, follow=True)
        yield self.told(response)
        yield self.told(
            self.client.post(API + "imports/", {"file": self.upload(RESULTS), **values})
        )
        yield self.cli("import-results", self.file(RESULTS), "--study", "study", *flags(values))

    def import_items(self, values):
        url, values = "/admin/items/bank/add/", {"bank": "new", **values}
        preview = self.client.post(url, {"file": self.upload(ITEMS)})
        given = {"ticket": preview.context["form"]["ticket"].value(), "store": "", **values}
        yield self.told(self.client.post(url, given, follow=True))
        yield self.told(self.client.post("/api/v1/banks/", {"file": self.upload(ITEMS), **values}))
        yield self.cli("import-items", self.file(ITEMS), *flags(values))

    def subset(self, values):
        url = f"/admin/items/itemset/{ItemSet.objects.get().pk}/subset/"
        yield self.told(self.client.post(url, {"slug": "few", **values}, follow=True))
        yield self.cli("build-subset", "few", "--bank", "study-bank", *flags(values))

    def exclude(self, values):
        url = f"/admin/studies/study/{self.study.pk}/people/{self.person.pk}/"
        yield self.told(self.client.post(url, values, follow=True))
        url = f"{API}respondents/{self.person.pk}/exclusion/"
        yield self.told(self.client.put(url, values, "application/json"))

    def cli(self, *arguments):
        try:
            return self.command(*arguments)
        except InputError as error:
            return str(error)

    def file(self, text):
        (path := self.folder / "file.csv").write_text(text)
        return path

    def log(self):
        """The entries since it was last asked for."""
        entries = list(self.study.audit_entries.order_by("pk").values_list("action", "detail"))
        self.study.audit_entries.all().delete()
        return entries

    @staticmethod
    def upload(text):
        return SimpleUploadedFile("file.csv", text.encode())

    @staticmethod
    def told(response):
        if response.streaming:
            return b"".join(response.streaming_content).decode(errors="replace")
        return html.unescape(response.text)


@pytest.fixture
def ask(command, settings, tmp_path, request):
    settings.DATA_DIR = tmp_path
    return FrontEnds(getattr(request, "param", "editor"), command, tmp_path)


@pytest.mark.parametrize(
    ("what", "values", "refusal"),
    [
        ("export", {"wide": "height"}, "height is not one of the available choices"),
        ("release", {"licence": "mine"}, "mine is not one of the available choices"),
        ("release", {"url": "nowhere"}, "address must look like"),
        ("import_results", {"confidence_scale": "0"}, "is the number that means certain"),
        ("import_results", {"map": "height=answer"}, "is not a field"),
        ("import_results", {"format": "other"}, "other is not one of the available choices"),
        ("import_items", {"bank": "two words"}, "Enter a valid “slug”"),
        ("import_items", {"encoding": "runes"}, "runes"),
        ("subset", {"size": "0"}, "greater than or equal to 1"),
        ("subset", {"seed": "-1"}, "greater than or equal to 0"),
        ("exclude", {"reason": "x" * 501}, "at most 500 characters"),
    ],
)
def test_faulty_input_gets_the_same_refusal_and_changes_nothing(ask, what, values, refusal):
    for told in getattr(ask, what)(values):
        assert refusal in told
        assert "⟦" not in told
    assert ask.log() == []
    assert (Bank.objects.count(), ItemSet.objects.count(), Trial.objects.count()) == (1, 1, 1)


@pytest.mark.parametrize("value", ["0", "no", "maybe"])
def test_only_a_yes_states_that_consent_covers_publication(value):
    form = ReleaseForm({"consent_covers_publication": value})
    stated = False
    with suppress(InputError):
        stated = form.release_options().consent_covers_publication
    assert not stated
    assert form.is_valid() == (value != "maybe")


@pytest.mark.parametrize(
    ("ask", "what", "values"),
    [
        ("grader", "export", {}),
        ("grader", "release", {}),
        ("analyst", "import_results", {}),
    ],
    indirect=["ask"],
)
def test_the_admin_and_the_api_forbid_the_same(ask, what, values):
    answers = getattr(ask, what)(values)
    assert NOT_IN_ROLE in next(answers)
    assert NOT_IN_ROLE in next(answers)
    assert ask.log() == []


def test_each_front_end_logs_an_import_and_an_export_alike(ask):
    logs = []
    for _ in ask.import_results({"cohort": "class"}):
        number = ResultImport.objects.get().pk
        logs.append([(action, text.replace(f" {number}:", ":")) for action, text in ask.log()])
        assert Trial.objects.filter(respondent__cohort__name="class").count() == 1
        result_imports.undo_import(None, ask.study, number)
        ask.log()
    assert logs == 3 * [[("import", "Import: Added 1 trials to study study.")]]
    ask.command("import-results", ask.file(RESULTS), "--study", "study")
    ask.log()
    logs = [ask.log() for _ in ask.export({"wide": "correct"})]
    assert logs == 3 * [[("export", "CSV: correct by item and respondent.")]]


def test_the_log_says_who_erased_or_invited_and_names_nobody(ask):
    cohort = ask.person.cohort
    people.invite(ask.user, cohort, 2, after=0)
    people.renew_codes(ask.user, cohort, [1])
    people.erase_invitations(ask.user, cohort, [2])
    people.erase_person(ask.user, ask.person)
    assert set(ask.study.audit_entries.values_list("actor", flat=True)) == {"ann"}
    assert ask.log() == [
        ("invitations", f"Made 2 invitations to {cohort}."),
        ("invitations", f"Replaced the codes of 1 invitation to {cohort}."),
        ("erasure", f"Erased 1 invitation to {cohort}, with all data."),
        ("erasure", "Erased a person's data."),
    ]


@pytest.mark.parametrize("ask", ["grader"], indirect=True)
def test_a_workflow_checks_the_right_whichever_front_end_calls_it(ask):
    study, person, cohort = ask.study, ask.person, ask.person.cohort
    file, parent = BonusFile(cohort=cohort), ItemSet.objects.get()
    for workflow, *arguments in [
        (downloads.export_table, study, TableForm({})),
        (downloads.make_release, study, ReleaseForm({})),
        (downloads.zip_release, study, ReleaseForm({})),
        (reports.report_options, study),
        (reports.set_outside_column, study, "Elo", {}),
        (banks.build_subset, parent, [study], SubsetForm({"slug": "few"})),
        (banks.review_variants, parent.bank, {}),
        (keys.adopt_keys, study),
        (keys.regrade_study, study),
        (result_imports.import_results, "study", ask.file(RESULTS), ResultImportForm({})),
        (result_imports.undo_import, study, 1),
        (result_imports.start_undo, study, 1),
        (people.exclude, person, "Careless"),
        (people.erase_person, person),
        (people.find_recruit, cohort, "id"),
        (people.invite, cohort, 1, 0),
        (people.renew_codes, cohort, [1]),
        (people.renew_guardian_codes, cohort, [1]),
        (people.record_paper_forms, cohort, [1], "1", {}),
        (people.remove_paper_forms, cohort, [1]),
        (people.erase_invitations, cohort, [1]),
        (recruitment.save_listing, Listing(cohort=cohort)),
        (recruitment.remove_listing, cohort),
        (recruitment.retry_credits, cohort),
        (recruitment.show_ids, study, "a list"),
        (recruitment.set_bonus, study, "accuracy", 1, "GBP"),
        (recruitment.remove_bonus, study),
        (recruitment.choose_payees, study, [person.pk], False),
        (recruitment.make_bonus_files, BonusScheme(study=study)),
        (recruitment.discard_bonus_file, file),
    ]:
        with pytest.raises(PermissionDenied):
            workflow(ask.user, *arguments)
    assert ask.log() == []
