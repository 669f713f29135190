"""A protocol's wording in the page's language. The study stores it in English, as models read it;
wording for which there is no translation is shown as stored."""

from dataclasses import replace

from django.utils.translation import gettext

from studies.protocol.fields import Field, Input

LANGUAGES = {"en": "English", "ja": "日本語", "ko": "한국어"}
AMOUNT = "{amount}"


def translated(text: str) -> str:
    return "\n\n".join(paragraph and gettext(paragraph) for paragraph in text.split("\n\n"))


def translated_bonus(text: str, amount: str) -> str:
    return translated(text.replace(amount, AMOUNT)).replace(AMOUNT, amount)


def translated_field(field: Field) -> Field:
    """An item's own options are never translated, even one that reads "Yes"."""
    choices = field.choices
    if field.input in (Input.DECISION, Input.SCALE):
        choices = tuple(replace(choice, label=translated(choice.label)) for choice in choices)
    return replace(field, text=translated(field.text), choices=choices)
