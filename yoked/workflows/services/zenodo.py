"""Put a study's release into a draft on Zenodo, with the draft's own DOI inside it, and take it
out again if somebody in it is erased or withdraws."""

import hashlib
import io
import json
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from typing import Any
from urllib.parse import quote

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.html import escape

from studies.jobs.kinds import job, periodic
from studies.jobs.models import Job
from studies.jobs.work import Later, Work
from studies.models import Study
from studies.rights import Right
from studies.team import Action, Actor, record, require
from studies.vault.services import ZENODO, Refusal
from tablefiles.errors import InputError, option
from yoked.models import Deposit
from yoked.workflows.background.tasks import Outcome, Task, task
from yoked.workflows.downloads import PrivacySnapshot, zip_release
from yoked.workflows.options import ReleaseForm

DEPOSITS = "api/deposit/depositions"
RETRY_SECONDS = 300
FOR_EVER = (
    "A published record cannot be erased, even if somebody in it asks for that later. Read the "
    "release before you publish it."
)
_UNREADABLE = "Zenodo's reply could not be read. Try again later."


def deposit_of(study: Study) -> Deposit | None:
    return Deposit.objects.filter(study=study, service_url=ZENODO.url).first()


def is_outdated(deposit: Deposit) -> bool:
    """Whether somebody in the uploaded release may since have been erased, or have refused."""
    return bool(deposit.snapshot) and not PrivacySnapshot(**deposit.snapshot).still_holds()


@periodic(seconds=10)
def look_for_outdated_drafts() -> None:
    """This finds an erasure or a withdrawal by whichever way it came, a restored backup too."""
    for row in Deposit.objects.filter(service_url=ZENODO.url, published=False):
        if is_outdated(row) and not ((earlier := removing.find(row.pk)) and earlier.active):
            removing.enqueue(row.pk, study=row.study)


@job("removal from a draft")
def removing(work: Work) -> None:
    if row := Deposit.objects.filter(pk=work.key, service_url=ZENODO.url).first():
        try:
            _remove_if_outdated(row)
        except InputError as error:
            raise Later(RETRY_SECONDS, str(error)) from None


def why_not_removed(deposit: Deposit) -> str:
    """What came of the last try at removing an outdated file, if that failed."""
    tried = removing.find(deposit.pk)
    return tried.waiting if tried else ""


def _remove_if_outdated(row: Deposit) -> None:
    found = _at_zenodo(row)
    # Only after the listing: an upload stores its snapshot first, so a newer file is never taken.
    row.refresh_from_db()
    if row.published or not is_outdated(row):
        return
    try:
        files = [f["id"] for f in found["files"] if f["filename"] == row.filename] if found else []
    except (TypeError, KeyError):
        raise InputError(_UNREADABLE) from None
    for file in files:
        with _unless_gone():
            ZENODO.call("DELETE", f"{DEPOSITS}/{row.number}/files/{quote(str(file), safe='')}")
    with transaction.atomic():
        stored = Deposit.objects.select_for_update().filter(pk=row.pk)
        if [each.snapshot for each in stored] == [row.snapshot]:
            stored.update(snapshot={}, uploaded_at=None, removed_at=timezone.now())
            detail = f"Removed the outdated release from the draft {row.doi} on Zenodo."
            row.study.audit_entries.create(actor="Yoked", action=Action.EXPORT, detail=detail)


def _at_zenodo(row: Deposit) -> Any:
    """What Zenodo says of it, or None if it was deleted there. Notes whether it is published."""
    found = None
    with _unless_gone():
        found = ZENODO.call("GET", f"{DEPOSITS}/{row.number}")
    if isinstance(found, dict) and found.get("submitted"):
        Deposit.objects.filter(pk=row.pk).update(published=True)
    return found


@contextmanager
def _unless_gone() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        if refusal.status not in (404, 410):
            raise


def start_deposit(user: Any, study: Study, options: ReleaseForm) -> Task:
    require(user, Right.CHANGE, study)
    return depositing.start(user, study, "Making the draft on Zenodo", options=_checked(options))


@task("deposit", needs=Right.CHANGE, page="exports")
def depositing(work: Work, user: User, study: Study, options: dict[str, Any]) -> Outcome:
    alike = Job.objects.filter(kind=work.job.kind, study=study, state=Job.State.ACTIVE)
    if alike.filter(pk__lt=work.job.pk).exists():  # or one's file could get the other's metadata
        raise Later(2, "Another upload of this study has to end first.")
    made, notes = deposit(user, study, ReleaseForm(options), work.progress)
    return Outcome(f"The release is in a draft on Zenodo, with the DOI {made.doi}.", notes)


def deposit(
    user: Actor,
    study: Study,
    options: ReleaseForm,
    progress: Callable[[int, int, str], None] = lambda done, total, step: None,
) -> tuple[Deposit, list[str]]:
    """Make the study's draft, or bring it up to date. Also returns notes to read first."""
    require(user, Right.CHANGE, study)
    given = _checked(options)
    row, bucket = _draft(study)
    options = ReleaseForm(given | {"url": f"https://doi.org/{row.doi}"})
    with closing(zip_release(user, study, options, progress)) as file:
        snapshot = PrivacySnapshot.of([study.pk])
        content = b"".join(file)
    require(user, Right.CHANGE, study)  # building can take minutes, and sending cannot be undone
    progress(1, 1, "Uploading it.")
    # The same name each time, so that a new upload replaces the last even in a renamed study.
    name = row.filename or file.name
    if is_outdated(row):  # it would stay there if this upload fails
        _remove_if_outdated(row)
    sending = {
        "filename": name,
        "snapshot": asdict(snapshot),
        "uploaded_at": None,
        "removed_at": None,
    }
    Deposit.objects.filter(pk=row.pk).update(**sending)
    record(study, user, Action.EXPORT, f"Sent the release to the draft {row.doi} on Zenodo.")
    try:
        stored = ZENODO.call("PUT", f"{bucket}/{quote(name)}", content=content)
    finally:  # it may have arrived without a reply, and after a removal that found nothing
        Deposit.objects.filter(pk=row.pk).update(**sending)
    digest = hashlib.md5(content, usedforsecurity=False).hexdigest()
    if not isinstance(stored, dict) or str(stored.get("checksum")).removeprefix("md5:") != digest:
        raise InputError("The file did not reach Zenodo whole. Do not publish it, and try again.")
    ZENODO.call("PUT", f"{DEPOSITS}/{row.number}", json={"metadata": _metadata(content, given)})
    Deposit.objects.filter(pk=row.pk, removed_at=None).update(uploaded_at=timezone.now())
    row.refresh_from_db()
    if not snapshot.still_holds():
        _remove_if_outdated(row)
        raise InputError("Somebody was erased or withdrew meanwhile. Update the draft again.")
    return row, [*file.notes, FOR_EVER]


def _checked(options: ReleaseForm) -> dict[str, Any]:
    given = options.checked()
    if not given["creator"]:
        raise InputError(f"Zenodo needs a creator. Give {option('creator')}, as “Family, Given”.")
    if given["url"]:
        raise InputError(f"Leave out {option('url')}: the release gets its draft's DOI instead.")
    ZENODO.require_token()
    return given


def _draft(study: Study) -> tuple[Deposit, str]:
    """The study's draft, which is made if there is none, and the address for its files."""
    found = _at_zenodo(row) if (row := deposit_of(study)) else None
    if row and isinstance(found, dict) and found.get("submitted"):
        raise InputError(
            f"The record {row.doi} is published, so its files are fixed. Make a new version on "
            "Zenodo, and give it a release from here."
        )
    try:
        reply = found or _new_draft(study)
        bucket = str(reply["links"]["bucket"]).rstrip("/")
        if row and found:
            return row, bucket
        new = {"number": int(reply["id"]), "doi": str(reply["metadata"]["prereserve_doi"]["doi"])}
    except (TypeError, KeyError, ValueError, AttributeError):
        raise InputError(_UNREADABLE) from None
    if row:
        row.delete()
    row, _ = Deposit.objects.get_or_create(study=study, service_url=ZENODO.url, defaults=new)
    return (row, bucket) if row.number == new["number"] else _draft(study)


def _new_draft(study: Study) -> Any:
    """Its first title has a mark, by which it is found again if Zenodo's reply is lost."""
    mark = f"yoked{salted_hmac('deposit', f'{study.pk}/{study.created_at}').hexdigest()[:16]}"
    title = f"Unfinished upload {mark}"
    for draft in ZENODO.call("GET", DEPOSITS, params={"q": mark, "status": "draft"}):
        if draft["metadata"].get("title") == title:
            return ZENODO.call("GET", f"{DEPOSITS}/{int(draft['id'])}")
    metadata = {"title": title, "upload_type": "dataset", "prereserve_doi": True}
    return ZENODO.call("POST", DEPOSITS, json={"metadata": metadata})


def _metadata(release: bytes, given: dict[str, Any]) -> dict[str, Any]:
    """From the release's own description, which says so if its data is simulated."""
    with zipfile.ZipFile(io.BytesIO(release)) as archive:
        name = next(n for n in archive.namelist() if n.endswith("/dataset_description.json"))
        about = json.loads(archive.read(name))
    return {
        "upload_type": "dataset",
        "title": about["name"],
        "description": f"<p>{escape(about['description'])}</p>",
        "creators": [{"name": creator} for creator in given["creator"]],
        "access_right": "open",
        "license": given["licence"].lower(),  # Zenodo's ids are SPDX's, in lower case
        "publication_date": about["datePublished"],
        "version": about["version"],
        "prereserve_doi": True,
    }
