import gc
import weakref

from apps.core import gc_tuning


class Cycle:
    def __init__(self):
        self.itself = self


def test_cycles_are_collected_between_requests_once_there_are_many():
    gc.collect()
    gc.disable()
    try:
        first = weakref.ref(Cycle())
        gc_tuning.collect_between_tasks()
        assert first() is not None
        for _ in range(gc_tuning.NEW_OBJECTS_BETWEEN_TASKS):
            Cycle()
        gc_tuning.collect_between_tasks()
        assert first() is None
    finally:
        gc.enable()
