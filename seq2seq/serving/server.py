"""Listening, and running until told to stop."""

import errno
import gc
import logging
import os
import socket
import sys

import uvicorn
from starlette.types import ASGIApp

from seq2seq.errors import Seq2SeqError
from seq2seq.serving.connections import Connection

log = logging.getLogger(__name__)

AIRPLAY_PORTS = (5000, 7000)


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Seq2SeqError(_taken(port)) from None
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise Seq2SeqError(f"cannot listen on {host}, port {port}: {reason}. Choose another --port or --host") from None


def _taken(port: int) -> str:
    message = f"another program is using port {port}. Choose another --port, such as {port % 65535 + 1}"
    if sys.platform == "darwin" and port in AIRPLAY_PORTS:
        message += ". On a Mac it is usually AirPlay Receiver, which System Settings can turn off"
    return message


def make_server(app: ASGIApp) -> uvicorn.Server:
    """It answers every request under way before it stops. That takes a bounded time, since the lanes are bounded."""
    return uvicorn.Server(
        uvicorn.Config(
            app,
            http=Connection,
            ws="none",
            lifespan="off",
            log_level="error",  # a client's malformed request is not the operator's concern
            access_log=False,
            proxy_headers=False,
            server_header=False,
        )
    )


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Until Ctrl-C or SIGTERM."""
    host, port = listener.getsockname()[:2]
    server = make_server(app)
    gc.freeze()  # a collection stops every thread, so spare it the models and the memory
    log.info("Serving on http://%s:%d (Ctrl-C stops it)", f"[{host}]" if ":" in host else host, port)
    server.run([listener])
