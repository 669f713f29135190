"""The forms on a study's page."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms

from items.builtin import FORMS, find_set
from items.errors import InputError
from items.models import ItemSet
from model_runs.chat.limits import check_limits
from model_runs.models import Run
from model_runs.providers import find_provider, provider_names
from studies.access import banks_for
from studies.design import check_cohort_name, check_deliverable
from studies.models import Block, Cohort, Study
from studies.protocol.presets import DEFAULT_PRESET, PRESETS
from studies.roles import TeamRole
from studies.trial_row import Kind
from yoked.accounts import lock_teams, owners, working_accounts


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
