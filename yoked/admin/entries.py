"""Items in a set: look at them, mark them models-only, and fix their keys."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.text import Truncator

from items.enum_choices import choices_of
from items.graders import check_key
from items.keys import set_keys
from items.models import AnswerKey, Rewrite, SetEntry
from items.spec import Grader, Key
from studies.audit import regrade_for_keys
from studies.protocol.fields import option_choices
from studies.roles import Right
from yoked.admin.base import RecordPages
from yoked.admin.study_forms import as_form_error

_PLACE = ("dimension", "function", "role", "models_only")
_KEY = ("grader", "accepted", "tolerance", "answerable", "needed", "reason")


class EntryForm(forms.ModelForm):  # type: ignore[type-arg]
    grader = forms.ChoiceField(choices=choices_of(Grader))
    accepted = forms.CharField(
        label="Accepted answers",
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="One on each line. For a choice item, the letters as shown above.",
    )
    tolerance = forms.FloatField(min_value=0, help_text="For numbers.")
    answerable = forms.BooleanField(required=False)
    needed = forms.RegexField(
        r"^[0-9]{1,4}([ ,]+[0-9]{1,4})*$",
        strip=True,
        label="Needed conditions",
        required=False,
        help_text="Their numbers, such as 1, 4, 5.",
    )
    reason = forms.CharField(required=False, help_text="Kept with the new revision of the key.")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        current = self.instance.version.keys.filter(current=True).first()
        self.key = current.key if current else Key()
        self.initial.update(
            grader=self.key.grader,
            accepted="\n".join(self.key.accepted),
            tolerance=self.key.tolerance,
            answerable=self.key.answerable,
            needed=", ".join(map(str, self.key.needed)),
        )

    def clean(self) -> None:
        given = self.cleaned_data
        if self.errors:
            return
        accepted = [line.strip() for line in given["accepted"].splitlines() if line.strip()]
        # An accepted answer may itself hold a line break, which only an edit should split.
        untouched = given["accepted"].splitlines() == self.initial["accepted"].strip().splitlines()
        stimulus = self.instance.version.stimulus
        if stimulus.options:
            accepted = " ".join(accepted).replace(",", " ").upper().split()
        self.key = Key(
            Grader(given["grader"]),
            self.key.accepted if untouched else tuple(accepted),
            given["tolerance"],
            given["answerable"],
            tuple(sorted({int(number) for number in given["needed"].replace(",", " ").split()})),
        )
        with as_form_error():
            check_key(self.key, stimulus)


@admin.register(SetEntry)
class EntryPages(RecordPages):
    bank_path = "item_set__bank"
    form = EntryForm
    change_form_template = "admin/yoked/entry.html"
    list_display = ["item", "question", "key", "function", "role", "models_only", "item_set"]
    list_filter = [("item_set", admin.RelatedOnlyFieldListFilter), "role", "models_only"]
    list_select_related = ["version__item", "item_set"]
    search_fields = ["version__item__external_id", "version__question", "function"]
    actions = ["mark_models_only", "mark_for_everyone"]
    fieldsets = [
        ("Key. Changing it regrades stored answers and keeps their old grades.", {"fields": _KEY}),
        ("Place in the set. Fixed once the set is used.", {"fields": _PLACE}),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[SetEntry]:
        keys = Prefetch("version__keys", AnswerKey.objects.filter(current=True), "current_keys")
        return super().get_queryset(request).filter(item_set__stubs=False).prefetch_related(keys)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return [*_PLACE] if obj and obj.item_set.frozen else []

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        fieldsets = super().get_fieldsets(request, obj)
        return fieldsets if self.has_change_permission(request, obj) else fieldsets[1:]

    def item(self, entry: SetEntry) -> str:
        return str(entry)

    def question(self, entry: SetEntry) -> str:
        return Truncator(f"{entry.version.context} {entry.version.question}"[:200]).chars(90)

    def key(self, entry: Any) -> str:
        key = entry.version.current_keys[0]
        return Truncator(" | ".join(key.accepted)).chars(40) if key.answerable else "unanswerable"

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        version = context["original"].version
        context["stimulus"], context["options"] = version.stimulus, option_choices(version.stimulus)
        context["rewrite"] = Rewrite.objects.filter(
            bank=version.item.bank_id, external_id=version.item.external_id
        ).first()
        context["revisions"] = version.keys.order_by("-revision")
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: SetEntry, form: Any, change: bool) -> None:
        obj.save()
        if changed := set_keys({obj.version_id: form.key}, form.cleaned_data["reason"]):
            regrading = regrade_for_keys(changed, request.user)
            messages.success(request, f"The key is changed. {regrading.summary()}")

    @admin.action(description="Mark as models-only", permissions=["change"])
    def mark_models_only(self, request: HttpRequest, entries: QuerySet[SetEntry]) -> None:
        self._mark(request, entries, models_only=True)

    @admin.action(description="Mark as for people and models", permissions=["change"])
    def mark_for_everyone(self, request: HttpRequest, entries: QuerySet[SetEntry]) -> None:
        self._mark(request, entries, models_only=False)

    def _mark(self, request: HttpRequest, entries: QuerySet[SetEntry], models_only: bool) -> None:
        if entries.exclude(self.allowed(request, Right.CHANGE)).exists():
            messages.error(request, "Some of these items are in a bank that you may not change.")
        elif frozen := entries.filter(item_set__frozen=True).first():
            advice = "Make a copy from its page, and mark the items there."
            messages.error(request, f"{frozen.item_set} is in use, so it cannot change. {advice}")
        else:
            messages.success(
                request, f"{entries.update(models_only=models_only):,} item(s) marked."
            )
