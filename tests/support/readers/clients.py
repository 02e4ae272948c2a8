"""Badly behaved clients of the `serve` on a loopback port: clients.py KIND PORT."""
import socket
import sys
import time

PATIENCE = 60
GET = b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n"


def connect():
    return socket.create_connection(("127.0.0.1", int(sys.argv[2])), PATIENCE)


def status_of(request):
    """The status code, or "closed"."""
    with connect() as connection:
        try:
            connection.sendall(request)
            return connection.makefile("rb").readline()[9:12].decode() or "closed"
        except ConnectionError:
            return "closed"


def malformed():
    for name, request in {
        "binary": bytes(range(256)) + b"\r\n\r\n",
        "version": b"GET /metrics HTTP/9.9\r\n\r\n",
        "long-path": b"GET /" + b"a" * 100000 + b" HTTP/1.1\r\n\r\n",
        "long-header": GET + b"X: " + b"a" * 100000 + b"\r\n\r\n",
        "body": GET + b"Content-Length: 99999999999\r\n\r\n",
        "chunks": GET + b"Transfer-Encoding: chunked\r\n\r\n",
        "post": b"POST /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n",
        "file": b"GET /debug/pprof/../../etc/passwd HTTP/1.1\r\nHost: localhost\r\n\r\n",
    }.items():
        print(name, status_of(request))


def idle():
    """Far more than the server keeps: half send half a request, half never read the answer."""
    connections = [connect() for _ in range(300)]
    for number, connection in enumerate(connections):
        try:
            connection.sendall(GET + b"\r\n" * (number % 2))
        except ConnectionError:
            pass
    print("ready", flush=True)
    sys.stdin.readline()


def drip():
    """Never stops sending, and never finishes. Prints "cut" once the server has had enough."""
    with connect() as connection:
        connection.sendall(b"GET /")
        try:
            for _ in range(PATIENCE * 10):
                connection.sendall(b"a")
                time.sleep(0.1)
        except ConnectionError:
            print("cut")


{"malformed": malformed, "idle": idle, "drip": drip}[sys.argv[1]]()
