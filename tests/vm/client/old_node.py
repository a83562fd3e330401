# SPDX-License-Identifier: GPL-2.0-only
"""Usage: old_node.py NODE

Relays one client's connections to NODE, which seems to be of the first release: its welcome offers
no features. Prints the port on which it listens at 127.0.0.1.
"""
import asyncio
import sys

MPA_HEADER = 20
# After RFC 6581's four bytes, and the welcome's magic, version, credits and status.
FEATURES = MPA_HEADER + 4 + 8


async def copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    while data := await source.read(65536):
        sink.write(data)
    sink.close()


async def relay(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
    from_node, to_node = await asyncio.open_connection(sys.argv[1], 20050)
    requests = asyncio.create_task(copy(from_client, to_node))
    start = await from_node.readexactly(FEATURES + 4)
    to_client.write(start[:FEATURES] + bytes(4))
    await asyncio.gather(requests, copy(from_node, to_client))


async def main() -> None:
    server = await asyncio.start_server(relay, "127.0.0.1")
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(main())
