"""The time that a busy machine takes from a process."""

import os
import subprocess
import time

from harnessgen.controller.agents.shared.processes import seconds_kept_waiting


def test_it_grows_while_others_have_the_processor_and_is_nothing_once_the_process_is_gone():
    one = {min(os.sched_getaffinity(0))}
    rivals = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(2)]
    try:
        for each in rivals:
            os.sched_setaffinity(each.pid, one)
        began = time.monotonic()
        while (waited := seconds_kept_waiting(rivals[0].pid)) < 0.05:
            assert time.monotonic() < began + 30
            time.sleep(0.01)
        assert waited < 60
    finally:
        for each in rivals:
            each.kill()
            each.wait()
    assert seconds_kept_waiting(rivals[0].pid) == 0
