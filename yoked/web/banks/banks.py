"""The list of item banks, and a bank's items, sets, subsets and settings."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Prefetch, Q
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect

from items.builtin import MENU, title_of
from items.models import AnswerKey, Bank, ItemSet, Rewrite
from studies.rights import Right
from studies.team import banks_for, may
from tablefiles.cells import storable
from tablefiles.wording import counted
from yoked.web.base import refusals_on, refusals_shown, site_page, site_tool
from yoked.web.navigation import marked_studies, study_name
from yoked.workflows import banks
from yoked.workflows.access.accounts import working_accounts
from yoked.workflows.options import SubsetForm

BANKS = "Item banks"
PER_PAGE = 50
MOST_WITHOUT_SEARCH = 10


def find_bank(request: HttpRequest, pk: int) -> Bank:
    return get_object_or_404(banks_for(request.user), pk=pk)


def _find_set(request: HttpRequest, pk: int) -> ItemSet:
    return get_object_or_404(ItemSet, bank__in=banks_for(request.user), pk=pk)


def bank_page(request: HttpRequest, bank: Bank, template: str, **context: Any) -> HttpResponse:
    """Render a template that extends banks/bank.html, which has the bank's tabs."""
    unreviewed = bank.rewrites.filter(review=Rewrite.Review.NONE).exclude(wording={})
    shared = {
        "title": title_of(bank.slug),
        "bank": bank,
        "may_change": may(request.user, Right.CHANGE, bank),
        "waiting_variants": unreviewed.count() if bank.rewrites.exists() else None,
    }
    return site_page(request, f"banks/{template}", **shared | context)


@site_tool("banks", BANKS, route="items/bank/")
def all_banks(request: HttpRequest) -> HttpResponse:
    readable, search = banks_for(request.user), storable(request.GET.get("q", "")).strip()
    built = {bank.slug: bank for bank in readable.filter(slug__in=MENU)}
    own = readable.exclude(slug__in=MENU).select_related("current_set")
    found = own.filter(Q(slug__icontains=search.replace(" ", "-")) | Q(source__icontains=search))
    sized = found.annotate(size=Count("current_set__entries")).order_by("slug")
    return site_page(
        request,
        "banks/list.html",
        title=BANKS,
        page=Paginator(sized, PER_PAGE).get_page(request.GET.get("page")),
        search=search,
        searchable=search or own.count() > MOST_WITHOUT_SEARCH,
        built_in=[(name, form, built.get(name)) for name, form in MENU.items()],
    )


@site_tool("build-bank", route="items/built-in/", acts=True)
def build(request: HttpRequest) -> HttpResponse:
    with refusals_shown(request):
        return redirect("admin:bank", banks.built_in_bank(request.POST.get("name", "")).pk)
    return redirect("admin:banks")


@site_tool("bank", under=BANKS, route="items/bank/<int:pk>/")
def bank_items(request: HttpRequest, pk: int) -> HttpResponseBase:
    current = find_bank(request, pk).current_set_id
    return set_items(request, current) if current else redirect("admin:bank-settings", pk)


@site_tool("item-set", under=BANKS, route="items/itemset/<int:pk>/")
def set_items(request: HttpRequest, pk: int) -> HttpResponse:
    item_set = _find_set(request, pk)
    if request.method == "POST":
        _mark(request, item_set)
        return redirect(request.get_full_path())
    search, function = (storable(request.GET.get(name, "")).strip() for name in ("q", "function"))
    entries = item_set.entries.select_related("version__item")
    if search:
        text = Q(version__question__icontains=search) | Q(version__context__icontains=search)
        entries = entries.filter(text | Q(version__item__external_id__icontains=search))
    if function:
        entries = entries.filter(function=function)
    keys = Prefetch("version__keys", AnswerKey.objects.filter(current=True), "current_keys")
    functions = item_set.entries.exclude(function="").order_by("function")
    whole = item_set.bank.current_set_id == item_set.pk
    return bank_page(
        request,
        item_set.bank,
        "items.html",
        item_set=item_set,
        whole=whole,
        slug=item_set.bank.slug if whole else item_set.slug,
        page=Paginator(entries.prefetch_related(keys), PER_PAGE).get_page(request.GET.get("page")),
        search=search,
        function=function,
        functions=functions.values_list("function", flat=True).distinct(),
        editable=not item_set.frozen and banks.may_edit_set(request.user, item_set),
    )


def _mark(request: HttpRequest, item_set: ItemSet) -> None:
    ticked = [pk for pk in request.POST.getlist("entry") if pk.isdecimal() and len(pk) < 19]
    if not ticked:
        messages.error(request, "Tick the items to change first.")
        return
    models_only = request.POST.get("given_to") == "models"
    with refusals_shown(request):
        entries = item_set.entries.filter(pk__in=map(int, ticked))
        marked = counted(banks.mark_models_only(request.user, entries, models_only), "item")
        whom = "models only" if models_only else "people and models"
        messages.success(request, f"{marked} will be given to {whom}.")


@site_tool("bank-sets", under=BANKS, route="items/bank/<int:pk>/sets/")
def bank_sets(request: HttpRequest, pk: int) -> HttpResponse:
    bank = find_bank(request, pk)
    sets = bank.sets.annotate(size=Count("entries")).order_by("-pk")
    studies = marked_studies(request.user, Right.READ).filter(blocks__item_set__bank=bank)
    return bank_page(request, bank, "sets.html", sets=sets, studies=studies.distinct())


@site_tool("copy-set", route="items/itemset/<int:pk>/copy/", acts=True)
def copy_set(request: HttpRequest, pk: int) -> HttpResponse:
    copy = banks.copy_set(request.user, _find_set(request, pk))
    messages.success(request, "This is the copy. It can be edited until a study uses it.")
    return redirect("admin:item-set", copy.pk)


class GuidedSubsetForm(SubsetForm):
    studies: Any = forms.TypedMultipleChoiceField(
        coerce=int,
        label="Use the model runs of",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Without runs, items are drawn evenly from each function.",
    )

    field_order = ["slug", "size", "studies"]


@site_tool("subset", under=BANKS, route="items/itemset/<int:pk>/subset/")
def build_subset(request: HttpRequest, pk: int) -> HttpResponse:
    item_set, allowed = _find_set(request, pk), marked_studies(request.user, Right.READ)
    using = allowed.filter(pk__in=banks.studies_using(item_set))
    with_results = allowed.filter(blocks__item_set__stubs=True)
    form = GuidedSubsetForm(request.POST or None, initial={"studies": [s.pk for s in using]})
    offered = allowed.filter(pk__in=[study.pk for study in [*using, *with_results]])
    guides: Any = form.fields["studies"]
    guides.choices = [(study.pk, study_name(study)) for study in offered]
    if not offered:
        del form.fields["studies"]
    if form.is_valid():
        with refusals_on(form):
            chosen = [study for study in offered if study.pk in form.cleaned_data["studies"]]
            subset = banks.build_subset(request.user, item_set, chosen, form)
            messages.success(request, f"The subset {subset} is ready to use in a study.")
            return redirect("admin:item-set", subset.pk)
    context = {"form": form, "item_set": item_set}
    return site_page(request, "banks/subset.html", title="Build a subset", **context)


class BankForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Bank
        fields = ["source", "licence", "may_republish", "owner"]
        labels = {"may_republish": "A release may hold these items"}
        widgets = {"source": forms.Textarea({"rows": 3})}

    def __init__(self, request: HttpRequest, bank: Bank) -> None:
        super().__init__(request.POST if request.method == "POST" else None, instance=bank)
        owner: Any = self.fields["owner"]
        owner.queryset = (working_accounts() | owner.queryset.filter(pk=bank.owner_id)).distinct()
        owner.empty_label = "Nobody"
        if not request.user.is_superuser:
            del self.fields["owner"]


@site_tool("bank-settings", under=BANKS, route="items/bank/<int:pk>/change/")
def bank_settings(request: HttpRequest, pk: int) -> HttpResponse:
    bank = find_bank(request, pk)
    form = BankForm(request, bank)
    if form.is_valid():
        banks.change_bank(request.user, bank, form.cleaned_data)
        messages.success(request, "The bank's settings are saved.")
        return redirect(request.path)
    return bank_page(request, bank, "settings.html", form=form, kept=banks.why_kept(bank))


@site_tool("delete-bank", route="items/bank/<int:pk>/delete/", acts=True)
def delete_bank(request: HttpRequest, pk: int) -> HttpResponse:
    bank = find_bank(request, pk)
    with refusals_shown(request):
        banks.delete_bank(request.user, bank)
        messages.success(request, f"The bank “{title_of(bank.slug)}” is deleted.")
        return redirect("admin:banks")
    return redirect("admin:bank-settings", pk)
