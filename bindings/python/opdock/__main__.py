"""The `opdock` command: this process becomes the package's own program."""

import os
import signal
import sys

from . import prefix


def main() -> None:
    # Python ignores these, and a program inherits that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = str(prefix() / "bin" / "opdock")
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
