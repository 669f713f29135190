"""The top bar and a study's side bar. Pages register here; a user sees those they may open."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.urls import reverse

from studies.models import Cohort, Study
from studies.rights import RIGHTS, Right, TeamRole
from studies.trial_table.values import Kind

TOP_BAR = ("Studies", "Item banks", "Providers", "People and access")
ACCOUNT = "Account"
SIDE_BAR = (
    ("Overview",),
    ("Design", "Items", "Steps", "Arms", "Analysis plan", "Power"),
    ("People", "Groups", "Consent", "Recruitment", "Quality"),
    ("Models", "Answers", "Grading", "Results", "Export and publish"),
    ("Settings", "Team", "Log"),
)
HEADINGS = ("Design", "People", "Settings")  # the rest of their group stands beneath them

View = Callable[..., HttpResponseBase]


@dataclass(frozen=True)
class Page:
    name: str  # of its address, after "admin:"
    route: str
    view: View
    label: str  # an entry of the bar, or a tab beneath the entry that it is `under`
    under: str
    needs: Right = Right.READ
    acts: bool = False
    administrators: bool = False

    @property
    def entry(self) -> str:
        return self.under or self.label


STUDY_PAGES: dict[str, Page] = {}
SITE_PAGES: dict[str, Page] = {}


def study_tool(
    name: str,
    label: str = "",
    *,
    under: str = "",
    needs: Right = Right.READ,
    acts: bool = False,
    route: str = "",
) -> Callable[[View], View]:
    """Serve `view(request, study)` as `admin:study-NAME` to those with the right that it `needs`.
    A POST to a page for readers needs Right.CHANGE, and a page that `acts` takes only POST.

    A page whose label is an entry of the side bar is that entry. Any other stands `under` one, as
    a tab if it has a label. `route` replaces "NAME/" in the address, and can hold more arguments.
    """

    def register(view: View) -> View:
        page = Page(f"study-{name}", route or f"{name}/", view, label, under, needs, acts)
        STUDY_PAGES[page.name] = page
        return view

    return register


def site_tool(
    name: str,
    label: str = "",
    *,
    under: str = "",
    administrators: bool = False,
    acts: bool = False,
    route: str | None = None,
) -> Callable[[View], View]:
    """Serve `view(request)` as `admin:NAME` to staff, or only to `administrators`. It takes its
    place in the top bar as a study's page does in the side bar, or in the menu under ACCOUNT."""

    def register(view: View) -> View:
        address = f"{name}/" if route is None else route
        SITE_PAGES[name] = Page(name, address, view, label, under, Right.KNOW, acts, administrators)
        return view

    return register


def rights_in(request: HttpRequest, study: Study) -> set[Right]:
    """What the user may do in a study, read once for a request."""
    known: dict[int, set[Right]] = vars(request).setdefault("study_rights", {})
    if study.pk not in known:
        user: Any = request.user
        rights = set(Right) if user.is_superuser else set()
        if not rights and (member := study.memberships.filter(user=user.pk).first()):
            rights = set(RIGHTS[TeamRole(member.role)])
            if member.sees_identities and Right.READ in rights:
                rights.add(Right.IDENTITIES)
        known[study.pk] = rights
    return known[study.pk]


def marked_studies(user: Any, right: Right = Right.KNOW) -> QuerySet[Any]:
    """The user's studies, with what parts/study_marks.html shows beside a title."""
    namesakes = Study.objects.for_user(user, Right.KNOW).filter(title=OuterRef("title"))
    cohorts = Cohort.objects.filter(study=OuterRef("pk"))
    with_link = cohorts.filter(kind=Kind.HUMAN, imported=False, simulated=False)
    return Study.objects.for_user(user, right).annotate(
        simulated=Exists(cohorts.filter(simulated=True)),
        only_results=Exists(cohorts.filter(imported=True)) & ~Exists(with_link),
        has_namesake=Exists(namesakes.exclude(pk=OuterRef("pk"))),
    )


def study_name(study: Any) -> str:
    """The title of one of `marked_studies`, in a form that tells it from its namesakes."""
    return f"{study.title} ({study.slug})" if study.has_namesake else str(study.title)


@dataclass(frozen=True)
class Link:
    label: str
    url: str
    current: bool = False
    inner: bool = False


@dataclass
class Navigation:
    top: list[Link] = field(default_factory=list)
    account: list[Link] = field(default_factory=list)
    study: Study | None = None
    side: list[list[Link]] = field(default_factory=list)
    entry: str = ""
    tabs: list[Link] = field(default_factory=list)


def navigation_for(request: HttpRequest, study: object, under: str) -> Navigation:
    """The bars of the page that is asked for. `under` overrides the entry that it registered."""
    user: Any = getattr(request, "user", None)
    if not (user and user.is_active and user.is_staff):
        return Navigation()
    name = (request.resolver_match and request.resolver_match.url_name) or ""
    here = STUDY_PAGES.get(name) or SITE_PAGES.get(name)
    nav = Navigation(entry=under or (here.entry if here else ""))
    pages = [page for page in SITE_PAGES.values() if user.is_superuser or not page.administrators]
    entries = _entries(pages, name)
    if isinstance(study, Study):
        nav.study = marked_studies(user).filter(pk=study.pk).first()
    section = "Studies" if nav.study else nav.entry
    nav.top = [Link(top, entries[top][0].url, top == section) for top in TOP_BAR if top in entries]
    nav.account = entries.get(ACCOUNT, [])
    if nav.study:
        rights = rights_in(request, nav.study)
        pages = [page for page in STUDY_PAGES.values() if page.needs in rights]
        entries = _entries(pages, name, nav.study.pk)
        groups = (_side_group(group, entries, nav.entry) for group in SIDE_BAR)
        nav.side = [group for group in groups if group]
    tabs = entries.get(nav.entry, [])
    if len(tabs) > 1 and any(tab.current for tab in tabs):
        nav.tabs = tabs
    return nav


def _entries(pages: list[Page], current: str, *args: int) -> dict[str, list[Link]]:
    """The labelled pages of each entry, with the entry's own page first."""
    entries: dict[str, list[Link]] = {}
    for page in sorted(pages, key=lambda page: bool(page.under)):
        if page.label:
            url = reverse(f"admin:{page.name}", args=args)
            entries.setdefault(page.entry, []).append(Link(page.label, url, page.name == current))
    return entries


def _side_group(group: tuple[str, ...], entries: dict[str, list[Link]], current: str) -> list[Link]:
    urls = {entry: entries[entry][0].url for entry in group if entry in entries}
    nested = group[0] in HEADINGS
    if nested and urls:  # a heading without a page of its own leads to the first beneath it
        urls = {group[0]: next(iter(urls.values()))} | urls
    return [
        Link(entry, url, entry == current, nested and entry != group[0])
        for entry, url in urls.items()
    ]
