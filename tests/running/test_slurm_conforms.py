from seismatch.testing import check_executor
from seismatch_adapters.executors.slurm import Slurm


def test_slurm_conforms(slurm, tmp_path):
    check_executor(Slurm(), tmp_path)
