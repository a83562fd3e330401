# SPDX-License-Identifier: GPL-2.0-only
"""A guest's NVMe disks. Each is described as SIZE[:OPTION]..., with these options:

NUMBER      the size of a sector; 512 by default
multipath   the drive says that it may have several controllers, so Linux stacks a device on it
dual-port   the same, and it has a second one; the disk is named after whichever is ready first
zoned       zones of 16 MiB
bad=SECTOR  every request fails that covers this sector of 512 bytes
"""
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Disk:
    name: str
    size: str
    sector_size: int = 512
    multipath: bool = False
    dual_port: bool = False
    zoned: bool = False
    bad_sector: int | None = None

    def apply(self, option: str) -> None:
        match option.split("="):
            case [number] if number.isdigit():
                self.sector_size = int(number)
            case ["multipath"]:
                self.multipath = True
            case ["dual-port"]:
                self.multipath = self.dual_port = True
            case ["zoned"]:
                self.zoned = True
            case ["bad", sector] if sector.isdigit():
                self.bad_sector = int(sector)
            case _:
                raise SystemExit(f"guest: unknown disk option '{option}'")

    def medium(self, directory: Path) -> list[str]:
        image = directory / f"{self.name}.img"
        if not image.exists():
            subprocess.run(["truncate", "--size", self.size, image], check=True)
        source = f"file={image}"
        if self.bad_sector is not None:
            source = (f"file.driver=blkdebug,file.image.filename={image},"
                      f"file.inject-error.0.event=none,file.inject-error.0.sector={self.bad_sector}")
        return ["-drive",
                f"{source},if=none,id={self.name}-image,format=raw,cache=unsafe,discard=unmap"]

    def controller(self, name: str) -> str:
        subsystem = f",subsys={self.name}-subsystem" if self.multipath else ""
        return f"nvme,id={name},serial={self.name}{subsystem}"

    def devices(self) -> list[str]:
        namespace = (f"drive={self.name}-image,logical_block_size={self.sector_size},"
                     f"physical_block_size={self.sector_size}")
        if not (self.multipath or self.zoned):
            return ["-device", f"{self.controller(self.name)},{namespace}"]
        if self.zoned:
            namespace += ",zoned=on,zoned.zone_size=16M"
        subsystem = ["-device", f"nvme-subsys,id={self.name}-subsystem"] if self.multipath else []
        return [*subsystem, "-device", self.controller(self.name),
                "-device", f"nvme-ns,bus={self.name},{namespace}"]


def disk_arguments(descriptions: Sequence[str], directory: Path) -> list[str]:
    """Returns QEMU's arguments, and makes the images that are missing."""
    argv, second_ports = [], []
    for index, description in enumerate(descriptions):
        size, *options = description.split(":")
        disk = Disk(f"nvme{index}", size)
        for option in options:
            disk.apply(option)
        argv += disk.medium(directory) + disk.devices()
        if disk.dual_port:
            second_ports += ["-device", disk.controller(f"{disk.name}-second")]
    # Controllers are numbered by their slots, and disks by their controllers.
    return argv + second_ports
