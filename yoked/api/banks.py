"""Item banks and their items."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet, ReadOnlyModelViewSet

from items.files.reading import item_record, read_item_table, read_items
from items.models import SLUG_LENGTH, Bank, SetEntry
from items.spec import Key
from studies.key_fixes import apply_keys, store_items_as
from studies.team import banks_for
from tablefiles.cells import storable
from yoked.api.base import Strict, for_api, validated
from yoked.api.uploads import ImportedSerializer, UploadSerializer, reading_of


class BankSerializer(serializers.ModelSerializer[Bank]):
    class Meta:
        model = Bank
        fields = ["slug", "source", "licence", "may_republish", "created_at"]


class ItemUploadSerializer(UploadSerializer):
    bank = serializers.SlugField(max_length=SLUG_LENGTH)
    replace = serializers.BooleanField(default=False, help_text="Drop items that the file lacks.")


class Banks(Strict, ReadOnlyModelViewSet[Bank]):
    serializer_class = BankSerializer
    parser_classes = [MultiPartParser]
    lookup_field, lookup_url_kwarg, lookup_value_regex = "slug", "bank", "[-A-Za-z0-9_]+"

    def get_queryset(self) -> QuerySet[Bank]:
        return banks_for(self.request.user).filter(current_set__stubs=False)

    @extend_schema(request=ItemUploadSerializer, responses=ImportedSerializer)
    def create(self, request: Request) -> Response:
        """Import an item file into a bank, which is created if need be."""
        given = validated(ItemUploadSerializer, request.data)
        (mapping, options), name = reading_of(given), storable(given["file"].name)
        read = read_items(read_item_table(given["file"], name, options, mapping), mapping, options)
        with transaction.atomic():
            change = store_items_as(
                request.user, given["bank"], read.items, source=name, drop_others=given["replace"]
            )
            transaction.set_rollback(given["dry_run"])
        notes = [for_api(note) for note in read.notes]
        if change.new_keys and not given["dry_run"]:
            notes.append(apply_keys(request.user, change.new_keys).summary())
        return Response(
            {"summary": change.summary(), "notes": notes, "stored": not given["dry_run"]}
        )


class ItemSerializer(serializers.Serializer[SetEntry]):
    position = serializers.IntegerField()
    item = serializers.SerializerMethodField()

    @extend_schema_field({"type": "object", "description": "A line of an item file, with its key."})
    def get_item(self, entry: SetEntry) -> dict[str, Any]:
        keys = (each.key for each in entry.version.keys.all() if each.current)
        return item_record(entry.spec(next(keys, Key())))


class Items(Strict, mixins.ListModelMixin, GenericViewSet[SetEntry]):
    serializer_class = ItemSerializer
    filterset_fields = ["dimension", "function", "role"]

    def get_queryset(self) -> QuerySet[SetEntry]:
        if getattr(self, "swagger_fake_view", False):
            return SetEntry.objects.none()
        banks = banks_for(self.request.user).filter(current_set__stubs=False)
        bank = get_object_or_404(banks, slug=self.kwargs["bank"])
        entries = SetEntry.objects.filter(item_set=bank.current_set_id or 0)
        return entries.select_related("version__item").prefetch_related("version__keys")
