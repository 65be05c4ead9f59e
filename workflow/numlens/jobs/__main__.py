"""Run one job of an active run: python -m numlens.jobs LOG."""

import sys

from numlens.jobs.ownership import lock_lost
from numlens.jobs.warm import delegate

if __name__ == "__main__":
    try:
        status = 1 if lock_lost() else delegate(sys.argv[1])
    except KeyboardInterrupt:
        status = 130
    if status is None:
        from numlens.jobs.runner import main

        status = main(sys.argv[1])
    sys.exit(status)
