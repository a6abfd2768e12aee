import time
from functools import partial

import pytest

from geonets.workers import submit_jobs


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_submit_jobs_left_with_queued_jobs_ends_them_silently():
    for _ in range(5):
        with submit_jobs([partial(time.sleep, 3600)] * 12, 2) as futures:
            pass
        assert all(future.exception(timeout=30) for future in futures)
