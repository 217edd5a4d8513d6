import pytest
from hypothesis import settings

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """An empty cache, one worker, and none of the user's own settings."""
    for name in "REPLICALAB_SCHEDULER", "REPLICALAB_FRESH":
        monkeypatch.setenv(name, "")
    monkeypatch.setenv("REPLICALAB_JOBS", "1")
    monkeypatch.setenv("REPLICALAB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
