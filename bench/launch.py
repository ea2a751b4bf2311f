"""Runs COMMAND..., and writes its wall seconds, CPU seconds and peak bytes to descriptor FD.

Linux counts a parent's peak memory into its child's, so the parent has to be this small.
"""

import os
import sys
import time

if __name__ == "__main__":
    descriptor, *command = sys.argv[1:]
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    wall = time.perf_counter() - start
    report = f"{wall} {usage.ru_utime + usage.ru_stime} {usage.ru_maxrss * 1024}"
    os.write(int(descriptor), report.encode())
    sys.exit(os.waitstatus_to_exitcode(status))
