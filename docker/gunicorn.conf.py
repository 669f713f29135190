"""There is no access log, since an address can hold a recruiter's id."""

import os
from typing import Any

bind = os.environ.get("YOKED_BIND", "127.0.0.1:8000")
workers = int(os.environ.get("WEB_CONCURRENCY", "2"))
worker_class = "gthread"
threads = 4  # each holds a database connection; more only compete for the interpreter
backlog = 2048
keepalive = 130  # longer than Caddy keeps an idle connection, so that it never reuses a closed one
graceful_timeout = 25
loglevel = "warning"
control_socket_disable = True
forwarded_allow_ips = ""  # YOKED_PROXIES alone says whether a proxy's headers count


def post_worker_init(worker: Any) -> None:
    from yoked.ops.server import start_web_worker

    start_web_worker()
