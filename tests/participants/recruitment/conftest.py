import pytest

from participants.recruitment.prolific import key_ring
from tests.participants.recruitment.stand_ins import Prolific, Sona


@pytest.fixture
def prolific(monkeypatch):
    service = Prolific()
    monkeypatch.setenv("YOKED_PROLIFIC_KEYS_URL", service.url + service.KEYS_PATH)
    key_ring.cache_clear()
    yield service
    service.stop()


@pytest.fixture
def sona(monkeypatch):
    service = Sona()
    monkeypatch.setenv("YOKED_SONA_URL", service.url)
    yield service
    service.stop()
