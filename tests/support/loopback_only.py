"""`python -m tests.support.loopback_only MODULE ...` runs a module that may reach nothing but this machine.

Any other address or name is refused before a packet is sent, and is noted in the file that $REFUSED_HOSTS names.
"""

import os
import runpy
import sys


def _check(event, args):
    if event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    else:
        return
    if host != "127.0.0.1":
        with open(os.environ["REFUSED_HOSTS"], "a") as record:
            print(host, file=record)
        raise OSError(f"tests may not reach {host}")


if __name__ == "__main__":
    sys.addaudithook(_check)
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
