"""`transformers serve` on loopback. It loads whichever model a request names."""

import subprocess
from contextlib import contextmanager

from benchmarks.servers import BIN, free_port, listening, wait_for


@contextmanager
def stock_server():
    port = free_port()
    command = [BIN / "transformers", "serve", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            wait_for(lambda: server.poll() is not None or listening(port), seconds=300)
            assert server.poll() is None, "transformers serve has stopped"
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()
