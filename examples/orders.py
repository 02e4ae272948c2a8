"""A service with two faults, and its own clients. docs/tutorial-async.md finds both."""
from __future__ import annotations

import asyncio
import contextvars
import itertools
import time

request_id: contextvars.ContextVar[str] = contextvars.ContextVar("request_id")


async def fetch_customer(order: int) -> None:
    await asyncio.sleep(0.002)


async def fetch_stock(order: int) -> None:
    await asyncio.sleep(0.8 if order % 100 == 37 else 0.002)


async def write_receipt(order: int) -> None:
    if order % 100 == 80:
        time.sleep(0.1)


async def handle(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    order = int(await reader.readline())
    token = request_id.set(f"order-{order}")
    try:
        await fetch_customer(order)
        await fetch_stock(order)
        await write_receipt(order)
        writer.write(b"ok\n")
    finally:
        writer.close()
        request_id.reset(token)


async def client(port: int, orders: itertools.count[int]) -> None:
    for order in orders:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(b"%d\n" % order)
        await reader.readline()
        writer.close()


async def main() -> None:
    server = await asyncio.start_server(handle, "127.0.0.1", 0)
    port, orders = server.sockets[0].getsockname()[1], itertools.count()
    print("serving", flush=True)
    await asyncio.gather(*(client(port, orders) for _ in range(4)))


if __name__ == "__main__":
    asyncio.run(main())
