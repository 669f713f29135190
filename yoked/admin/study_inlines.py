"""The tables on a study's page: blocks, cohorts, model runs and the team."""

from collections import Counter
from typing import Any

from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import Count, Q, QuerySet
from django.forms import ModelForm
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import mark_safe

from items.spec import Role
from model_runs.models import Run
from studies.access import may
from studies.design import slots_of_block
from studies.models import Block, Cohort, Membership, Respondent, Study
from studies.roles import Right
from studies.trial_row import Kind
from yoked.admin.base import link, list_url
from yoked.admin.study_forms import BlockForm, CohortForm, RunForm, TeamForms
from yoked.links import absolute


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
