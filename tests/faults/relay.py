"""A stretch of network on loopback, between an operator and the API server, that a test can break."""

import contextlib
import socket
import threading


class Link:
    """One connection through the relay."""

    def __init__(self, client, server):
        self.silent = False
        self.swallowed_bytes = 0
        self.closed_by_client = False
        self._client, self._server = client, server
        threading.Thread(target=self._carry, daemon=True).start()

    def close(self):
        for end in (self._client, self._server):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _carry(self):
        answers = threading.Thread(target=self._copy, args=(self._server, self._client), daemon=True)
        answers.start()
        with self._client, self._server:
            self._copy(self._client, self._server)
            self.closed_by_client = True
            self.close()
            answers.join()

    def _copy(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if self.silent:
                    self.swallowed_bytes += len(data)
                else:
                    sink.sendall(data)
        if not self.silent:
            self.close()


class Relay:
    """A context manager."""

    def __init__(self, target_port):
        self._target = ("127.0.0.1", target_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._links = []
        self._is_cut = False
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self._drop_links()

    def silence(self):
        """Nothing more passes on the open connections, not even their end. Returns them. New ones work."""
        links = [link for link in self._links if not link.closed_by_client]
        for link in links:
            link.silent = True
        return links

    @contextlib.contextmanager
    def cut(self):
        """Closes the open connections, and new ones too for as long as it lasts."""
        self._drop_links()
        yield
        self._is_cut = False

    def _drop_links(self):
        with self._lock:
            self._is_cut = True
            for link in self._links:
                link.close()

    def _accept(self):
        with contextlib.suppress(OSError):  # The listener has been shut.
            while True:
                client, _ = self._listener.accept()
                with self._lock:
                    if self._is_cut:
                        client.close()
                    else:
                        self._links.append(Link(client, socket.create_connection(self._target)))
