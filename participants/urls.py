from django.urls import include, path

from participants import views
from participants.pages import consent, joining, leaving

_PAGES = [
    path("code/", joining.enter_code),
    path("invited/", joining.invited),
    path("returning/", joining.returning),
    path("consent.txt", consent.own_copy),
    path("current-consent.txt", consent.current_copy),
    path("guardian/", consent.guardian),
    path("you/", leaving.overview),
    path("data.json", leaving.data),
    path("leave/", leaving.leave),
    path("erase/", leaving.erase_own),
]
urlpatterns = [
    path("join/<uuid:cohort_id>/", views.take_part, name="take-part"),
    path("join/<uuid:cohort_id>/", include(_PAGES)),
    path("preview/<uuid:cohort_id>/", views.take_part, {"preview": True}, name="preview"),
    path("preview/<uuid:cohort_id>/", include(_PAGES), {"preview": True}),
]
