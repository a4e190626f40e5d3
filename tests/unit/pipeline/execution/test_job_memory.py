import os
import subprocess
import sys

import pytest

from leaklens.pipeline.execution.runner import _FEW_KEPT_KERNELS

GROWTH_OVER_400_SHAPES = """
import psutil, torch
from leaklens.models.inference.kernels import _packed_product
product, taken = _packed_product(torch.ones(512, 128), None), []
for rows in range(1, 500):
    product(torch.ones(rows, 128))
    taken.append(psutil.Process().memory_info().rss)
print((taken[-1] - taken[100]) // 2**20)
"""


@pytest.mark.thorough
def test_a_job_keeps_no_kernel_for_every_shape_of_batch():
    """With torch's defaults the process grows by 280 MB."""
    command = [sys.executable, "-c", GROWTH_OVER_400_SHAPES]
    assert int(subprocess.check_output(command, env=os.environ | _FEW_KEPT_KERNELS)) < 120
