"""Item banks, and the page that imports a file into one."""

from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import URLPattern, reverse

from items.errors import InputError
from items.models import Bank, Rewrite, SetEntry
from studies.key_fixes import apply_keys
from studies.protocol.fields import option_choices
from yoked.admin.base import Pages, change_url, joined, link, list_url
from yoked.admin.item_import import ImportForm, UploadForm, bank_name_for, try_import
from yoked.admin.uploads import find_upload, keep_upload
from yoked.admin.variants import review_page

PREVIEW_ITEMS = 5


@admin.register(Bank)
class BankPages(Pages):
    bank_path = "pk"
    list_display = ["slug", "items", "source", "licence"]
    search_fields = ["slug"]
    readonly_fields = ["slug", "items", "item_sets", "variants"]
    fields = [*readonly_fields, "source", "licence", "may_republish"]
    change_list_template = "admin/yoked/banks.html"
    actions = None

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        fields = super().get_fields(request, obj)
        return [*fields, "owner"] if getattr(request.user, "is_superuser", False) else fields

    def items(self, bank: Bank) -> str:
        if bank.current_set is None:
            return "None"
        count = bank.current_set.entries.count()
        return link(list_url(SetEntry, item_set=bank.current_set.pk), f"{count:,} items")

    def item_sets(self, bank: Bank) -> str:
        return joined(link(change_url(item_set), item_set) for item_set in bank.sets.all())

    def variants(self, bank: Bank) -> str:
        if not bank.rewrites.exists():
            return "None. The command “yoked build-variants” writes them into a new bank."
        waiting = bank.rewrites.filter(review=Rewrite.Review.NONE).exclude(wording={}).count()
        label = f"Review the model-labelled variants ({waiting:,} waiting)"
        return link(reverse("admin:bank-variants", args=[bank.pk]), label)

    def get_urls(self) -> list[URLPattern]:
        return [self.route("variants", partial(review_page, self)), *super().get_urls()]

    def save_model(self, request: HttpRequest, obj: Bank, form: Any, change: bool) -> None:
        obj.save(update_fields=list(form.fields))

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        in_use = obj is not None and (
            obj.sets.exclude(blocks=None).exists()
            or Rewrite.objects.filter(original__item__bank=obj).exists()
        )
        return not in_use and super().has_delete_permission(request, obj)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """A count, in place of a list of every item, version and key."""
        return [f"{bank}, with {bank.items.count():,} items" for bank in objs], {}, set(), []

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if "ticket" in request.POST:
            return self._preview(request, request.POST)
        form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
        if not form.is_valid():
            return self.page(request, "upload.html", title="Import items", form=form)
        upload = form.cleaned_data["file"]
        posted = QueryDict(mutable=True)
        posted["ticket"] = keep_upload(upload.chunks(), upload.name, request.user.pk)
        posted["bank"] = bank_name_for(upload.name)
        return self._preview(request, posted)

    def _preview(self, request: HttpRequest, posted: QueryDict) -> HttpResponse:
        try:
            path, filename = find_upload(posted.get("ticket", ""), request.user.pk)
        except InputError as error:
            messages.error(request, str(error))
            return redirect(request.get_full_path())
        form = ImportForm(posted, new_bank=request.GET.get("then") == "study")
        store = form.is_valid() and "store" in posted
        preview = try_import(path, filename, form, posted, request.user, store=store)
        if store and preview.change:
            path.unlink(missing_ok=True)
            messages.success(request, preview.change.summary())
            if new_keys := preview.change.new_keys:
                messages.success(request, apply_keys(request.user, new_keys).summary())
            if form.new_bank:
                guide = reverse("admin:studies_study_add")
                return redirect(f"{guide}?items={preview.change.item_set.bank.slug}")
            return redirect(list_url(SetEntry, item_set=preview.change.item_set.pk))
        examples = [(item, option_choices(item.stimulus)) for item in preview.items[:PREVIEW_ITEMS]]
        context = {"form": form, "preview": preview, "examples": examples}
        return self.page(request, "import.html", title=f"Import {filename}", **context)
