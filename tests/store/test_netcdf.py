import numpy as np
from factories import simulate
from known_posterior import known_posterior

from irt_rg.store.netcdf import read_netcdf, write_netcdf


def test_a_file_that_arviz_holds_open_can_be_read(tmp_path):
    import arviz as az

    simulated, path = simulate(20, name="mm-rg"), tmp_path / "posterior.nc"
    write_netcdf(known_posterior(simulated.model, simulated.truth), path)
    with az.from_netcdf(path) as tree:
        theirs = tree["posterior"]["b"].values
        np.testing.assert_array_equal(read_netcdf(path, simulated.model)["draws"]["b"], theirs)
