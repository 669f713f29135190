"""Template tags for the workspace's frame."""

from datetime import datetime, timedelta

from django import template
from django.template import Context
from django.utils import timezone
from django.utils.timesince import timesince

from items.builtin import title_of
from items.media import REFERENCE
from studies.models import Study
from yoked.web.navigation import Navigation, navigation_for, study_name
from yoked.web.runs.providers import provider_title
from yoked.web.tasks import Card, cards_for

register = template.Library()
register.filter("bank_title", title_of)
register.filter(study_name)
register.filter(provider_title)


@register.filter
def in_words(measure: str) -> str:
    return measure.replace("_", " ")


@register.filter
def ago(moment: datetime) -> str:
    recent = timezone.now() - moment < timedelta(minutes=1)
    return "just now" if recent else f"{timesince(moment, depth=1)} ago"


@register.filter
def without_media(text: str) -> str:
    """An item's text for a list, in which no image is drawn and no sound is played."""
    return REFERENCE.sub("[image or sound]", text)


@register.simple_tag(takes_context=True)
def navigation(context: Context) -> Navigation:
    request = context.get("request")
    if request is None:
        return Navigation()
    return navigation_for(request, context.get("study"), context.get("under") or "")


@register.inclusion_tag("admin/yoked/parts/copy.html")
def copyable(text: str, label: str) -> dict[str, str]:
    """A link or a code, with a button that copies it. The label is for screen readers."""
    return {"text": text, "label": label}


@register.inclusion_tag("admin/yoked/tasks/cards.html", takes_context=True)
def tasks_in(context: Context, study: Study) -> dict[str, list[Card]]:
    """The user's long work in this study, and its outcomes."""
    return {"cards": cards_for(context["request"], study)}
