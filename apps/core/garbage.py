import gc

# Python looks for cycles after every 700 new objects. A large run keeps millions alive until it is stored, and walking
# them again and again makes its time grow faster than its size.
NEW_OBJECTS_PER_COLLECTION = 100_000


def collect_rarely() -> None:
    """Called once a process has loaded its models, whose million objects are then left out of collections too."""
    gc.freeze()
    gc.set_threshold(NEW_OBJECTS_PER_COLLECTION)
