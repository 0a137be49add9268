import weakref

import numpy as np

from apps.core.caching import latest_only


def test_a_new_version_frees_the_old_one_and_leaves_other_keys_alone():
    load = latest_only(keys=2)(lambda key, version: np.zeros(1))
    old, other = weakref.ref(load("a", 1)), weakref.ref(load("b", 1))
    assert load("a", 1) is old()
    load("a", 2)
    assert (old(), load("b", 1) is other()) == (None, True)
    load("a", 2)
    load("c", 1)
    assert other() is None
