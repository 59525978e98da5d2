import numpy as np
from scipy import stats

from irt_rg.integrate.noise import scramble, sobol_normals, subkeys


def test_each_point_is_standard_normal_and_independent_across_keys_and_dimensions():
    unit, normals = sobol_normals(scramble(np.arange(20_000)), pairs=2, points=4)
    for point in range(4):
        columns = np.column_stack([stats.norm.ppf(unit[:, point]), normals[:, :, point]])
        assert stats.kstest(columns.ravel(), "norm").pvalue > 0.001
        assert np.abs(np.corrcoef(columns.T) - np.eye(5)).max() < 4.5 / np.sqrt(20_000)


def test_a_set_is_more_even_than_random_points():
    _, normals = sobol_normals(subkeys(np.zeros(1, np.uint64), 500), pairs=3, points=64)
    assert normals.mean(axis=-1).var() < 0.2 / 64
