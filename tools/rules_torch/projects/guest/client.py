"""Stands where a compiler does, and hands the call to `rules-torch wheel` or `run`.

Usage: client.py FOLDER PROGRAM [ARGUMENT...]

It starts for every call, so it imports only what is built into Python.
"""

import _socket
import marshal
import posix
import sys

SOCKET = "socket"


def ask(folder: str, *message: object) -> tuple[int, bytes, bytes]:
    """Send a message and our standard input. Returns a status, an output and errors."""
    connection = _socket.socket(_socket.AF_UNIX)
    # A socket's own path may have only about 100 bytes.
    handle = posix.open(folder, posix.O_PATH)
    try:
        connection.connect(f"/proc/self/fd/{handle}/{SOCKET}")
        connection.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, bytes(4))])
        connection.sendall(marshal.dumps(message, 4))  # type: ignore[arg-type]
        connection.shutdown(_socket.SHUT_WR)
        reply: tuple[int, bytes, bytes] = marshal.loads(
            b"".join(iter(lambda: connection.recv(1 << 20), b""))
        )
        return reply
    finally:
        posix.close(handle)
        connection.close()


if __name__ == "__main__":
    status, output, errors = ask(sys.argv[1], "call", sys.argv[2:], posix.getcwd(), posix.environ)
    sys.stdout.buffer.write(output)
    sys.stderr.buffer.write(errors)
    sys.exit(status)
