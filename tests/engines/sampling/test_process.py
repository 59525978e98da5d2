import os
from contextlib import closing

import pytest

from irt_rg.config.load import load_config
from irt_rg.engines.sampling.process import WorkerDied, WorkerProcess
from irt_rg.errors import InputError, RunError


def test_a_worker_answers_survives_errors_and_reports_its_death():
    with closing(WorkerProcess("chain 2")) as worker:
        assert worker.run(os.getpid) == worker.process.pid
        assert worker.run(os.getenv, "OPENBLAS_NUM_THREADS") == "1"
        assert worker.run(os.write, 1, b"what a library prints") == 21
        worker.host(list, "abca")
        assert worker.call("count", "a") == 2
        with pytest.raises(InputError, match="chains"):
            worker.run(load_config, {"sampler": {"chains": 0}})
        with pytest.raises(RunError, match="ValueError"):
            worker.call("index", "z")
        with pytest.raises(WorkerDied, match=r"chain 2 ended \(exit status 7\)"):
            worker.run(os._exit, 7)
