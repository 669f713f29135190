"""The forms and tables on a study's page: blocks, cohorts, model runs and the team."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import Count, Q, QuerySet
from django.forms import ModelForm
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import mark_safe

from items.builtin import FORMS, find_set
from items.models import ItemSet
from items.spec import Role
from model_runs.chat.limits import check_limits
from model_runs.models import Run
from model_runs.providers import find_provider, provider_names
from studies.design import check_cohort_name, check_deliverable, slots_of_block
from studies.models import Block, Cohort, Membership, Respondent, Right, Study, TeamRole
from studies.protocol.presets import DEFAULT_PRESET, PRESETS
from studies.team import banks_for, may
from studies.trial_table.rows import Kind
from tablefiles.errors import InputError
from yoked.web.base import link, list_url
from yoked.workflows.accounts import lock_teams, owners, working_accounts
from yoked.workflows.links import absolute


@contextmanager
def as_form_error() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise forms.ValidationError(str(error)) from error


def text_box(rows: int, example: str = "") -> forms.Textarea:
    placeholder = {"placeholder": f"For example:\n{example}"} if example else {}
    return forms.Textarea({"class": "vLargeTextField", "rows": rows, **placeholder})


class StudyForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Study
        fields = ["title", "slug", "instructions"]
        widgets = {"instructions": text_box(3)}


def item_choices(user: Any) -> list[tuple[str, Any]]:
    banks = banks_for(user).filter(current_set__stubs=False).exclude(slug__in=FORMS)
    subsets = ItemSet.objects.filter(stubs=False, bank__in=banks_for(user)).exclude(parent=None)
    groups = {
        "Your banks": [(slug, slug) for slug in banks.values_list("slug", flat=True)],
        "Subsets and copies": [(slug, slug) for slug in subsets.values_list("slug", flat=True)],
        "Built in": [(name, f"{name}: {form.description}") for name, form in FORMS.items()],
    }
    return [("", "Choose items…"), *((name, group) for name, group in groups.items() if group)]


class BlockForm(forms.ModelForm):  # type: ignore[type-arg]
    items = forms.ChoiceField()
    preset = forms.ChoiceField(
        label="Protocol", choices=[(name, name) for name in PRESETS], initial=DEFAULT_PRESET
    )

    class Meta:
        model = Block
        fields = ["items", "preset", "models_only", "temperature"]

    def __init__(self, *args: Any, user: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        choices = item_choices(user)
        if self.instance.pk and self.instance.protocol:
            slug = self.instance.item_set.slug
            self.initial.update(items=slug, preset=self.instance.protocol.name)
            choices.insert(1, (slug, slug))
        self.fields["items"] = forms.ChoiceField(choices=choices)

    def clean_items(self) -> str:
        name: str = self.cleaned_data["items"]
        with as_form_error():
            self.instance.item_set = find_set(name)
            check_deliverable(self.instance.item_set)
        return name


class CohortForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Cohort
        fields = ["name", "places"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.imported and "name" in self.fields:
            self.fields["name"].disabled = True  # or the same file would be imported twice

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        with as_form_error():
            check_cohort_name(name)
        study_id = self.instance.study_id
        if Cohort.objects.filter(study=study_id, kind=Kind.MODEL, name=name).exists():
            raise forms.ValidationError("A model in this study has that name.")
        return name


class RunForm(forms.ModelForm):  # type: ignore[type-arg]
    provider = forms.ChoiceField(
        help_text="Whoever runs this site adds a provider, with a YOKED_PROVIDER_NAME_URL variable."
    )

    class Meta:
        model = Run
        fields = ["provider", "model", "repeats"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        choices = [(name, name) for name in provider_names()]
        provider = self.fields.get("provider")
        if isinstance(provider, forms.ChoiceField):
            provider.choices = [("", "Choose…" if choices else "None is set up"), *choices]

    def clean_provider(self) -> str:
        with as_form_error():
            return find_provider(self.cleaned_data["provider"]).name

    def clean_repeats(self) -> int:
        repeats: int = self.cleaned_data["repeats"]
        if self.instance.pk and repeats < self.instance.repeats:
            raise forms.ValidationError("Repeats can only be raised.")
        return repeats

    def _post_clean(self) -> None:
        super()._post_clean()  # type: ignore[misc]
        if not self.errors:
            try:
                check_limits(self.instance)
            except InputError as error:
                self.add_error(None, str(error))


class TeamForms(forms.BaseInlineFormSet):  # type: ignore[type-arg]
    def clean(self) -> None:
        """Refuse to leave the study without an owner. The admin checks and saves in one
        transaction, so the lock holds until the team is stored."""
        super().clean()
        changed = [form for form in self.forms if form.has_changed()]
        if any(self.errors) or not changed:
            return
        lock_teams()
        present = owners().filter(study=self.instance)
        staying = present.exclude(pk__in=[form.instance.pk for form in changed if form.instance.pk])
        made_owners = [
            form.instance.user_id
            for form in changed
            if form not in self.deleted_forms and form.instance.role == TeamRole.OWNER
        ]
        if present and not (staying or working_accounts().filter(pk__in=made_owners)):
            raise forms.ValidationError(
                "A study needs an owner who can log in. Make someone else an owner as well."
            )


class _Rows(admin.TabularInline):  # type: ignore[type-arg]
    """Part of a study's page, so whoever may edit the study may edit these."""

    extra = 0
    needs = Right.CHANGE

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.admin_site.get_model_admin(Study).has_view_permission(request, obj)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj is not None and may(request.user, self.needs, obj)

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return _Rows.has_change_permission(self, request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return _Rows.has_change_permission(self, request, obj)


class BlockRows(_Rows):
    model = Block
    form: Any = BlockForm
    verbose_name_plural = "Blocks: which items, asked how"
    fields = ["items", "preset", "models_only", "temperature", "contents"]
    readonly_fields = ["contents"]

    @admin.display(description="Contents")
    def contents(self, block: Block) -> str:
        if not block.pk:
            return ""
        counts = Counter(
            (slot.protocol.name if slot.protocol else "imported")
            if slot.entry.role == Role.SCORED
            else slot.entry.role
            for slot in slots_of_block(block)
        )
        return ", ".join(f"{count:,} {name}" for name, count in counts.most_common())


class FrozenBlockRows(BlockRows):
    form = ModelForm
    verbose_name_plural = "Blocks (fixed, because the study has opened or has a model run)"
    readonly_fields = ["item_set", "protocol", "given_to", "contents"]
    fields = [*readonly_fields]
    can_delete = False

    def given_to(self, block: Block) -> str:
        return "models" if block.models_only else "people and models"

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class CohortRows(_Rows):
    model = Cohort
    form = CohortForm
    verbose_name_plural = "Cohorts of people"
    fields = ["name", "places", "participant_link", "people", "set_up"]
    readonly_fields = ["participant_link", "people", "set_up"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Cohort]:
        self.site = request.build_absolute_uri("/")  # inlines are made anew for each request
        real = Q(respondents__preview=False)
        return Cohort.objects.filter(kind=Kind.HUMAN).annotate(
            joined=Count("respondents", filter=real),
            finished=Count("respondents__completed_at", filter=real),
        )

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        editable = obj and self.has_change_permission(request, obj)
        return [name for name in self.fields if editable or name != "set_up"]

    @admin.display(description="Set up")
    def set_up(self, cohort: Cohort) -> str:
        if not (cohort.pk and cohort.has_link):
            return ""
        # On one line, because the admin turns each line break into a <br>.
        html = render_to_string("admin/yoked/cohort_links.html", {"cohort": cohort})
        return mark_safe(html.replace("\n", ""))

    @admin.display(description="Link for participants")
    def participant_link(self, cohort: Cohort) -> str:
        if not cohort.pk:
            return "Appears when you save."
        if not cohort.has_link:
            return f"None: {cohort.origin}."
        return format_html(
            '<span class="copyable"><input readonly value="{}" aria-label="Link for {}">'
            '<button type="button" class="button" data-copy>Copy</button></span>',
            absolute(reverse("take-part", args=[cohort.uuid]), self.site),
            cohort.name,
        )

    @admin.display(description="People")
    def people(self, cohort: Any) -> str:
        if not getattr(cohort, "joined", 0):
            return "None yet"
        label = f"{cohort.joined:,} joined, {cohort.finished:,} finished"
        return link(list_url(Respondent, cohort=cohort.pk), label)


class NewRunRows(_Rows):
    """Adding a run fixes the design, and spends nothing until it is started."""

    model = Run
    form = RunForm
    verbose_name_plural = (
        "Add a model run (this fixes the blocks; nothing is sent until you start it)"
    )
    fields = ["provider", "model", "repeats"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        return Run.objects.none()


class TeamRows(_Rows):
    model = Membership
    formset = TeamForms
    needs = Right.MANAGE
    classes = ["collapse"]
    verbose_name_plural = "Team: staff who may see this study, besides administrators"

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        staff = User.objects.filter(is_staff=True).order_by("username")
        return super().formfield_for_foreignkey(db_field, request, queryset=staff, **kwargs)
