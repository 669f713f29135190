from django.contrib import admin
from django.urls import include, path, re_path
from django.views.generic import RedirectView

from items import media
from yoked.web.access.links import link_page
from yoked.web.banks.media import item_media

urlpatterns = [
    path("", include("participants.pages.routes")),  # first, as most requests are theirs
    path("", RedirectView.as_view(pattern_name="admin:index")),
    re_path(rf"^admin/(?:.*/)?media/(?P<name>{media.NAME})$", item_media),
    path("admin/", admin.site.urls),
    path("invitation/<slug:secret>/", link_page, name="account-link"),
    path("api/", include("yoked.api.urls")),
]
handler404 = "yoked.web.errors.not_found"
handler500 = "yoked.web.errors.failed"
