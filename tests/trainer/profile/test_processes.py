import os
import subprocess
import sys

import pytest

from wattlens_trainer.profile.processes import Launch, run_program

SPIN = "import time\nwhile time.process_time() < 0.2: pass"


@pytest.mark.skipif(not os.path.exists("/proc/self/schedstat"), reason="the kernel keeps no schedstat")
def test_queueing_for_a_processor_is_told_from_sleeping(require_tool, tmp_path):
    pinned = (require_tool("taskset"), "-c", str(min(os.sched_getaffinity(0))))
    rival = subprocess.Popen([*pinned, sys.executable, "-c", "while True: pass"], start_new_session=True)
    try:
        crowded = run_program(Launch((*pinned, sys.executable, "-c", SPIN), tmp_path))
    finally:
        rival.kill()
        rival.wait()
    asleep = run_program(Launch(("sleep", "0.2"), tmp_path))
    assert 0.02 < crowded.queued_s < crowded.wall_s
    assert asleep.wall_s - asleep.queued_s > 0.19
