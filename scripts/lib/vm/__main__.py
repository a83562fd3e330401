# SPDX-License-Identifier: GPL-2.0-only
"""The Guest class for shell scripts; scripts/lib/guest.sh wraps it."""
import argparse
import json
import subprocess
import sys
from pathlib import Path

from .console import symbolize
from .guest import Guest, GuestError, Hardware, binutils_prefix, module_path


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="vm")
    parser.add_argument("directory", type=Path)
    actions = parser.add_subparsers(dest="action", required=True)
    start = actions.add_parser("start")
    start.add_argument("--owner", type=int, required=True)
    start.add_argument("--kernel", required=True)
    start.add_argument("--release")
    start.add_argument("--cpus", metavar="COUNT[:NODES]", required=True)
    start.add_argument("--memory", required=True)
    start.add_argument("--disks", type=str.split, required=True)
    start.add_argument("--number", type=int, default=1)
    start.add_argument("--forward", type=int)
    start.add_argument("--kvm", action="store_true")
    start.add_argument("--count-instructions", action="store_true")
    start.add_argument("--kernel-options", type=str.split, default=[])
    actions.add_parser("stop")
    actions.add_parser("dump")
    actions.add_parser("load").add_argument("kernel")
    actions.add_parser("symbolize").add_argument("kernel")
    monitor = actions.add_parser("monitor")
    monitor.add_argument("command")
    monitor.add_argument("arguments", type=json.loads, nargs="?", default={})
    return parser.parse_args()


def main() -> None:
    options = vars(parse_arguments())
    guest = Guest(options.pop("directory"))
    match options.pop("action"):
        case "start":
            owner = options.pop("owner")
            cpus, _, nodes = options.pop("cpus").partition(":")
            guest.start(Hardware(cpus=int(cpus), nodes=int(nodes or 1), **options), owner)
            guest.wait_for_boot()
        case "stop":
            guest.stop()
        case "dump":
            guest.dump_tasks()
        case "load":
            guest.load_module(options["kernel"])
        case "symbolize":
            log = sys.stdin.buffer.read().decode(errors="replace")
            kernel = options["kernel"]
            sys.stdout.write(symbolize(log, module_path(kernel), binutils_prefix(kernel)))
        case "monitor":
            print(json.dumps(guest.monitor(options["command"], **options["arguments"])))


try:
    main()
except (GuestError, OSError, subprocess.CalledProcessError) as error:
    sys.exit(f"guest: {error}")
