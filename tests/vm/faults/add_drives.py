# SPDX-License-Identifier: GPL-2.0-only
"""Usage: add_drives.py MOUNT DEVICE...

Adds drives by force through the ioctl, with none of flashnet-ctl's checks. Prints why that failed.
"""
import ctypes
import os
import struct
import sys

CHANGE, OVERWRITE = 1, 1
REQUEST = struct.Struct("<4IQI28x256s")
IOC_DRIVES = 0xc000f782 | REQUEST.size << 16

mount, *devices = sys.argv[1:]
names = ctypes.create_string_buffer(b"".join(path.encode().ljust(1024, b"\0") for path in devices))
request = bytearray(REQUEST.pack(CHANGE, OVERWRITE, 0, 0, ctypes.addressof(names), len(devices), b""))
buffer = (ctypes.c_char * REQUEST.size).from_buffer(request)
if ctypes.CDLL(None).ioctl(os.open(mount, os.O_RDONLY), ctypes.c_ulong(IOC_DRIVES), buffer):
    sys.exit(REQUEST.unpack(request)[-1].split(b"\0")[0].decode())
