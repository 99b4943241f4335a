import os
import subprocess
import sys

LATE_THREAD = """
import threading
from markovkit.machine import in_parallel

def late():
    threading.main_thread().join()
    print(in_parallel(abs, [-1, -2, -3]))

print(in_parallel(abs, [-4, -5]))
threading.Thread(target=late).start()
"""


def test_a_thread_that_outlives_the_main_one_still_gets_its_results():
    environment = os.environ | {"NUMBA_NUM_THREADS": "2"}
    command = [sys.executable, "-c", LATE_THREAD]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["[4, 5]", "[1, 2, 3]"]
