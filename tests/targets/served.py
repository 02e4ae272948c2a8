"""Real servers, and a load for them. Each request waits in query(); /stuck waits for ever.

served.py aiohttp|uvloop PATH   serves on that Unix socket; gunicorn takes served:app
served.py load PATH             sends 5 stuck requests, and then others from 8 clients without end
"""
import contextvars
import socket
import sys
import threading
import time

request_id = contextvars.ContextVar("request_id")


def app(environ, start_response):
    def query(seconds):
        time.sleep(seconds)

    request_id.set(environ["QUERY_STRING"])
    query(3600 if environ["PATH_INFO"] == "/stuck" else 0.005)
    start_response("200 OK", [("Content-Length", "2")])
    return [b"ok"]


def serve(kind, path):
    import asyncio
    from aiohttp import web

    async def query(seconds):
        await asyncio.sleep(seconds)

    async def handle(request):
        request_id.set(request.query_string)
        await query(3600 if request.path == "/stuck" else 0.005)
        return web.Response(text="ok")

    application = web.Application()
    application.router.add_get("/{any}", handle)
    loop = __import__("uvloop" if kind == "uvloop" else "asyncio").new_event_loop()
    web.run_app(application, path=path, loop=loop, print=None)


def load(path):
    def send(target):
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(path)
        request = f"GET {target} HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n"
        connection.sendall(request.encode())
        return connection

    def client():
        while True:
            with send("/quick?passing") as connection:
                assert connection.recv(100).startswith(b"HTTP/1.1 200")
            answered.release()

    answered = threading.Semaphore(0)
    stuck = [send(f"/stuck?stuck-{i}") for i in range(5)]
    for _ in range(8):
        threading.Thread(target=client).start()
    for _ in range(50):
        answered.acquire()
    print("ready", len(stuck), flush=True)
    threading.Event().wait()


if __name__ == "__main__":
    load(sys.argv[2]) if sys.argv[1] == "load" else serve(*sys.argv[1:])
