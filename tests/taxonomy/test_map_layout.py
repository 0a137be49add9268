import numpy as np
import pytest

from apps.taxonomy import failure_map, features


@pytest.mark.parametrize("sizes", [(3, 3), (3, 3, 3), (3, 3, 6, 6, 6), (3, 5, 20, 40)])
@pytest.mark.parametrize("seed", range(5))
def test_each_point_lies_nearest_to_its_own_kind_in_whatever_order_they_come(sizes, seed):
    generator = np.random.default_rng(seed)
    kinds = generator.permutation(np.repeat(np.arange(len(sizes)), sizes))
    vectors = generator.normal(size=(len(sizes), 384))[kinds] + generator.normal(0, 0.4, (len(kinds), 384))
    places = np.array(failure_map._layout(features.unit(vectors.astype(np.float32)).tobytes(), len(kinds)))
    distances = np.linalg.norm(places[:, None] - places, axis=2) + 2 * np.eye(len(kinds))
    assert kinds[distances.argmin(axis=1)].tolist() == kinds.tolist()
