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


def test_a_cycle_that_has_grown_old_is_collected_within_ten_collections():
    held = Cycle()
    gc.collect()
    old = weakref.ref(held)
    del held
    gc.disable()
    try:
        for _ in range(10):
            for _ in range(2 * gc_tuning.NEW_OBJECTS_BETWEEN_TASKS):
                Cycle()
            gc_tuning.collect_between_tasks()
        assert old() is None
    finally:
        gc.enable()
