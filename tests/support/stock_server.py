"""`transformers serve` on loopback. It loads whichever model a request names."""

import multiprocessing
from contextlib import contextmanager

from benchmarks.servers import free_port, listening, wait_for


@contextmanager
def stock_server():
    """It is forked, since this process has spent many seconds on importing PyTorch already."""
    from transformers.cli.transformers import app

    port = free_port()
    arguments = ["serve", "--host", "127.0.0.1", "--port", str(port)]
    server = multiprocessing.get_context("fork").Process(target=app, args=[arguments])
    server.start()
    try:
        wait_for(lambda: not server.is_alive() or listening(port), seconds=300)
        assert server.is_alive(), "transformers serve has stopped"
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.join()
