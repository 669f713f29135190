"""Items' images and sounds, for staff who may see those items."""

from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from items.models import Media
from items.serving import media_response
from studies.rights import Right
from studies.team import banks_for, banks_of_studies
from yoked.web.access.logins import is_logged_in


@require_safe
def item_media(request: HttpRequest, name: str) -> HttpResponse:
    """An item names its files from whichever page shows it, so any folder of the admin has them."""
    if not is_logged_in(request):
        raise Http404
    readable, graded = banks_for(request.user), banks_of_studies(request.user, Right.GRADE)
    allowed = Media.objects.filter(Q(bank__in=readable) | Q(bank__in=graded))
    return media_response(request, allowed, name)
