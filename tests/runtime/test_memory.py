import psutil

from boxwood.runtime.memory import free_memory


def test_free_memory_is_known_where_swap_cannot_be_read(monkeypatch):
    def fail():
        raise RuntimeError("PdhAddEnglishCounterW failed. Performance counters may be disabled.")

    monkeypatch.setattr(psutil, "swap_memory", fail)
    assert 0 < free_memory(1) <= psutil.virtual_memory().total
