#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Flips a bit in a block of a one-member pool, as its newest checkpoint maps it."""

import argparse
import struct
from typing import BinaryIO

BLOCK = 4096
KINDS = {"inodes": 3, "directory": 16, "symlink": 17, "xattrs": 18, "data": 32}
Key = tuple[int, int]


def read(image: BinaryIO, address: int) -> bytes:
    image.seek(address * BLOCK)
    return image.read(BLOCK)


def find_leaf(image: BinaryIO, key: Key) -> int:
    newest = max(read(image, 0), read(image, 8), key=lambda b: struct.unpack_from("<Q", b, 32))
    address: int = struct.unpack_from("<Q", newest, 224)[0]
    while True:
        node = read(image, address)
        level, count = struct.unpack_from("<HH", node, 48)
        if not level:
            return address
        branches = [struct.unpack_from("<QQQ", node, 64 + 32 * i) for i in range(count)]
        address = max([branches[0]] + [b for b in branches if b[:2] <= key])[2]


def find_block(leaf: bytes, key: Key) -> int:
    count = struct.unpack_from("<H", leaf, 52)[0]
    runs = [struct.unpack_from("<QQ", leaf, 64 + 16 * i) for i in range(count)]
    starts = [(number, word % 2**44, word >> 44) for number, word in runs]
    _, block, slot = max(start for start in starts if start[:2] <= key)
    word: int = struct.unpack_from("<Q", leaf, BLOCK - 12 * (slot + key[1] - block + 1))[0]
    return word & (2**36 - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image")
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("inode", type=int)
    parser.add_argument("block", type=int)
    parser.add_argument("--leaf", action="store_true", help="spoil the leaf that maps it instead")
    args = parser.parse_args()

    key = (KINDS[args.kind] << 40 | args.inode, args.block)
    with open(args.image, "r+b") as image:
        address = find_leaf(image, key)
        if not args.leaf:
            address = find_block(read(image, address), key)
        byte = read(image, address)[2000]
        image.seek(address * BLOCK + 2000)
        image.write(bytes([byte ^ 1]))


if __name__ == "__main__":
    main()
