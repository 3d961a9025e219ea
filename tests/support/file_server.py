"""A loopback HTTP server for files, which can misbehave on request."""

import contextlib
import mimetypes
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class FileServer(ThreadingHTTPServer):
    """Serves `files` by path. Each of `faults` spoils an answer: cut, drop, stall or a status.

    `login` is the Authorization header that it demands, and `redirects` gives paths a new address.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.faults, self.requests, self.logins = {}, [], [], []
        self.retry_after, self.login, self.redirects, self.types = "", None, {}, {}
        self.stalled, self.resume = threading.Event(), threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.resume.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, unquote(self.path[1:].partition("?")[0])
        server.requests.append(path)
        server.logins.append(self.headers["Authorization"])
        if server.login and self.headers["Authorization"] != server.login:
            self.send_response(401, "Unauthorized")
            self.send_header("WWW-Authenticate", 'Basic realm="files"')
            self.send_header("Content-Length", "0")
            return self.end_headers()
        if path in server.redirects:
            self.send_response(302)
            self.send_header("Location", server.redirects[path])
            self.send_header("Content-Length", "0")
            return self.end_headers()
        if path not in server.files:
            return self.send_error(404)
        fault = server.faults.pop(0) if server.faults else None
        if isinstance(fault, int):
            self.send_response(fault)
            self.send_header("Retry-After", server.retry_after)
            return self.end_headers()
        if fault == "drop":
            return None
        content = server.files[path]
        self.send_response(200)
        kind = server.types.get(path) or mimetypes.guess_type(path)[0]
        self.send_header("Content-Type", kind or "text/plain")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command == "HEAD":
            return None
        with contextlib.suppress(ConnectionError):
            self.wfile.write(content[: len(content) // 2])
            if fault == "stall":
                server.stalled.set()
                server.resume.wait()
            if fault != "cut":
                self.wfile.write(content[len(content) // 2 :])

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *_):
        pass
