import subprocess
import sys

from boxhound.parallel import WORKERS, parallel_map

LATE_IMPORT = """
from threadpoolctl import threadpool_info
from boxhound.parallel import parallel_map
list(parallel_map(abs, [1]))
import scipy.optimize
print(*parallel_map(lambda _: max(each["num_threads"] for each in threadpool_info()), [1]))
"""


def test_results_keep_their_order_and_work_stays_near_the_reader():
    started = []
    results = parallel_map(lambda item: started.append(item) or -item, range(1000))
    assert [next(results) for _ in range(3)] == [0, -1, -2]
    results.close()
    assert len(started) <= 3 + 3 * WORKERS


def test_a_blas_imported_later_is_limited_too():
    assert subprocess.check_output([sys.executable, "-c", LATE_IMPORT], text=True) == "1\n"
