# SPDX-License-Identifier: GPL-2.0-only
"""Usage: early_ack.py INTERFACE READY_FILE

Acknowledges the node's next RoCE READ of one packet, as a client's adapter does when it
acknowledges an earlier request again. It has to come before the READ's response.
"""

import pathlib
import socket
import struct
import sys
import zlib

ETH_P_ALL = 3
ROCE_PORT = (4791).to_bytes(2, "big")
READ_REQUEST, ACKNOWLEDGE, FIRST_UNRELIABLE = 0x0C, 0x11, 0x20
# Where each header begins in a frame.
IP, UDP, BTH, PAYLOAD = 14, 34, 42, 54


def acknowledgement(earlier, psn):
    """Takes the addresses and the queue pair from an earlier frame of the client's."""
    ip, udp, bth = (bytearray(earlier[start:end])
                    for start, end in ((IP, UDP), (UDP, BTH), (BTH, PAYLOAD)))
    aeth = bytes([0x1F, 0, 0, 0])
    bth[0:2], bth[8:12] = bytes([ACKNOWLEDGE, 0]), b"\0" + psn
    udp[4:8] = struct.pack("!HH", len(udp + bth + aeth) + 4, 0)
    ip[2:4], ip[10:12] = struct.pack("!H", len(ip + udp + bth + aeth) + 4), bytes(2)
    ip[10:12] = struct.pack("!H", -sum(struct.unpack("!10H", ip)) % 0xFFFF)

    # The CRC takes the fields that a router may change as all ones.
    covered = ip + udp + bth + aeth
    for at in (1, 8, 10, 11, 26, 27, 32):
        covered[at] = 0xFF
    return (earlier[:IP] + ip + udp + bth + aeth +
            struct.pack("<I", zlib.crc32(b"\xff" * 8 + covered)))


def main(interface, ready):
    wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    wire.bind((interface, ETH_P_ALL))
    wire.settimeout(60)
    pathlib.Path(ready).touch()
    earlier = None
    while True:
        frame, (_, _, direction, *_) = wire.recvfrom(2048)
        if frame[UDP + 2:UDP + 4] != ROCE_PORT or frame[BTH] >= FIRST_UNRELIABLE:
            continue
        if direction == socket.PACKET_OUTGOING:
            earlier = frame
        elif frame[BTH] == READ_REQUEST and any(frame[PAYLOAD + 12:PAYLOAD + 16]):
            wire.send(acknowledgement(earlier, frame[BTH + 9:BTH + 12]))
            return


main(*sys.argv[1:])
