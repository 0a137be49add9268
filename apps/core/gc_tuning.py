import gc
from typing import Any

# Python looks for cycles after every 700 new objects. A large run keeps millions alive until it is stored, and walking
# them again and again makes its time grow faster than its size.
NEW_OBJECTS_PER_COLLECTION = 100_000

# About ten requests' worth, which takes a few milliseconds. The full amount would stall one request in sixty.
NEW_OBJECTS_BETWEEN_TASKS = 10_000


def collect_rarely() -> None:
    """Called once a process has loaded its models, whose million objects are then left out of collections too."""
    gc.freeze()
    gc.set_threshold(NEW_OBJECTS_PER_COLLECTION)


def collect_between_tasks(**kwargs: Any) -> None:
    """Called after a reply or a job. What other threads were using outlives a collection, so every tenth is full."""
    new, young_collections, _ = gc.get_count()
    if new > NEW_OBJECTS_BETWEEN_TASKS:
        gc.collect(0 if young_collections < 9 else 2)
