# SPDX-License-Identifier: GPL-2.0-only
"""Runs a table of fio jobs on local files and on a node, and compares what they do.

Usage: fio_jobs.py ENGINE NODE EXPORT DIRECTORY. The export must be writable, and the directory empty.
"""
import hashlib
import json
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

KIB = 1024
LOG = "fio version 2 iolog\n@/f add\n@/f open\n@/f write 8192 4096\n@/f read 0 512\n@/f close\n"


@dataclass
class Job:
    """An @ stands for the job's own directory, in which it finds @files, of these sizes."""
    options: str
    files: dict[str, int] = field(default_factory=dict)
    fails: bool = False


SHORT = {"f": 20 * KIB}
TREE = {"d/a": 16 * KIB, "d/b": 8 * KIB, "d/e/c": 32 * KIB, "other": 4 * KIB}
JOBS = [
    # Names
    Job("rw=write directory=@ size=64k"),
    Job("rw=read directory=@/ size=48k nrfiles=3"),
    Job("rw=write directory=@/d:@/d/e size=16k numjobs=3", TREE),
    Job("rw=write directory=@ size=16k numjobs=2 thread filename_format=$jobnum/$jobname-$filenum"),
    Job("rw=write directory=@ filename=a:b size=32k"),
    Job("rw=write filename=./@//sub/./dir/f size=16k"),
    Job("rw=write directory=@/missing size=16k", fails=True),
    Job("rw=write directory=@/f size=16k", SHORT, fails=True),
    Job("rw=write filename=@/f/under size=16k", SHORT, fails=True),
    Job("rw=write filename=@/d size=1M", TREE, fails=True),
    Job("rw=read opendir=@/d", TREE),
    Job("rw=write opendir=@/d openfiles=2 numjobs=2 buffer_pattern=7", TREE),
    Job("rw=read opendir=@/missing", fails=True),
    # Sizes
    Job("rw=write directory=@ nrfiles=6 filesize=16k-64k"),
    Job("rw=randread directory=@ nrfiles=4 filesize=16k-64k size=64k"),
    Job("rw=read filename=@/d/a:@/d/b:@/d/e/c filesize=12k-24k", TREE),
    Job("rw=read directory=@ nrfiles=3 size=44k"),
    Job("rw=read filename=@/f", SHORT),
    Job("rw=read filename=@/f size=50% offset=20%", SHORT),
    Job("rw=read filename=@/f size=32k offset=50%", SHORT),
    Job("rw=write filename=@/f size=16k offset_increment=16k numjobs=3"),
    Job("rw=randwrite filename=@/f size=64k io_size=16k"),
    Job("rw=read filename=@/f", fails=True),
    Job("rw=read filename=@/f offset=1M", SHORT, fails=True),
    # Laying out
    Job("rw=read filename=@/f size=5M bs=12k buffer_pattern=0x0102030405"),
    Job("rw=write filename=@/f size=64k io_size=4k", SHORT),
    Job("rw=write filename=@/f size=8k", SHORT),
    Job("rw=write filename=@/f size=64k io_size=4k overwrite=1", SHORT),
    Job("rw=write filename=@/f size=16k file_append=1 loops=2", SHORT),
    Job("rw=randrw filename=@/f size=32k file_append=1", SHORT),
    Job("rw=write filename=@/f size=64k io_size=8k fallocate=none"),
    Job("rw=write filename=@/f size=64k io_size=8k fallocate=truncate"),
    Job("rw=write filename=@/f size=64k io_size=8k fallocate=posix"),
    Job("rw=randwrite directory=@ nrfiles=3 size=96k io_size=24k create_on_open=1"),
    Job("rw=read directory=@ nrfiles=2 size=32k create_only=1"),
    Job("rw=randread directory=@ size=32k numjobs=2 create_serialize=0"),
    Job("rw=write filename=@/f size=16k allow_file_create=0", fails=True),
    Job("rw=write filename=@/f size=16k allow_file_create=0 create_on_open=1", fails=True),
    Job("rw=write filename=@/f size=16k allow_file_create=0", SHORT),
    Job("readonly rw=read filename=@/f size=16k", fails=True),
    Job("rw=randread directory=@ nrfiles=2 size=64k pre_read=1"),
    Job("rw=write filename=@/f size=16k fallocate=none pre_read=1", fails=True),
    # Loops and removal
    Job("rw=write filename=@/f size=32k loops=3 unlink_each_loop=1"),
    Job("rw=write directory=@ nrfiles=2 size=32k loops=2 unlink_each_loop=1 end_fsync=1"),
    Job("rw=read filename=@/f size=16k loops=2 unlink_each_loop=1", fails=True),
    Job("rw=write directory=@ nrfiles=3 size=48k unlink=1 numjobs=2", SHORT),
    Job("rw=write directory=@ nrfiles=8 openfiles=2 size=128k file_service_type=random"),
    # Syncs and locks
    Job("rw=write filename=@/f size=32k fsync=2 end_fsync=1"),
    Job("rw=write directory=@ nrfiles=2 size=32k fdatasync=3 fsync_on_close=1"),
    Job("rw=write filename=@/f size=16k sync=dsync lockfile=exclusive numjobs=2 buffer_pattern=7"),
    # Verifying
    Job("rw=randwrite directory=@ nrfiles=2 size=64k iodepth=4 verify=crc32c verify_async=2"),
    Job("rw=read filename=@/f verify=crc32c", SHORT, fails=True),
    Job("rw=write filename=@/f size=16k verify=md5 verify_only=1", SHORT, fails=True),
    # Offload, and replay
    Job("rw=randread filename=@/f size=256k iodepth=4 io_submit_mode=offload"),
    Job("rw=randwrite filename=@/f size=128k iodepth=4 io_submit_mode=offload verify=crc32c thread"),
    Job("rw=write directory=@ nrfiles=2 size=32k io_submit_mode=offload sync=1 unlink=1"),
    Job("read_iolog=../log", SHORT),
]


def describe_tree(top: Path, contents: bool) -> dict[str, str]:
    tree = {}
    for path in sorted(top.rglob("*")):
        text = f"mode {path.stat().st_mode:o}"
        if path.is_file():
            text += f", {path.stat().st_size} bytes"
        if path.is_file() and contents:
            text += f", {hashlib.sha256(path.read_bytes()).hexdigest()[:16]}"
        tree[str(path.relative_to(top))] = text
    return tree


def run_fio(job: str, engine: list[str], where: Path) -> tuple[dict[str, object], str]:
    """Returns the exit status and the IO, and fio's messages."""
    report = where.with_suffix(".json")
    options = [f"--{option}" for option in job.split()]
    fio = subprocess.run(["fio", "--output-format=json", f"--output={report}", "--name=job", *engine,
                          "--scramble_buffers=0", "--verify_state_save=0", "--disk_util=0",
                          "--clocksource=clock_gettime", *options],
                         cwd=where, stderr=subprocess.PIPE, text=True, errors="replace",
                         timeout=60, check=False)
    done: dict[str, object] = {"status": fio.returncode}
    if not fio.returncode:
        text = report.read_text()
        for number, result in enumerate(json.loads(text[text.index("{"):])["jobs"]):
            for kind in "read", "write":
                done[f"{kind}s of job {number}"] = result[kind]["total_ios"], result[kind]["io_bytes"]
            # Before it verifies, fio syncs those files that happen to be open still.
            if "verify=" not in job:
                done[f"syncs of job {number}"] = result["sync"]["total_ios"]
    return done, fio.stderr


class Comparison:
    def __init__(self, engine: str, node: str, export: str, work: str) -> None:
        self.engine, self.node, self.export, self.work = engine, node, export, Path(work)

    def prepare(self, number: int) -> None:
        top = self.work / "before" / str(number)
        top.mkdir(parents=True)
        for name, size in JOBS[number].files.items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_bytes(random.Random(name).randbytes(size))

    def directory(self, number: int) -> str:
        return f"{self.export}/before/{number}"

    def run(self, number: int) -> tuple[dict[str, object], dict[str, object], str]:
        job, home, directory = JOBS[number], self.work / str(number), self.directory(number)
        (home / "local" / directory).parent.mkdir(parents=True)
        (self.work / "before" / str(number)).rename(home / "local" / directory)
        (home / "remote").mkdir()
        (home / "log").write_text(LOG.replace("@", directory))

        options = job.options.replace("@", directory)
        # With its own engines, fio 3.33 now and then hangs as it starts the offload threads.
        local, _ = run_fio(options.replace("=offload", "=inline"), ["--ioengine=psync"], home / "local")
        remote, messages = run_fio(options, [f"--ioengine={self.engine}", f"--host={self.node}"],
                                   home / "remote")
        local.update({"fails": bool(local["status"]), "stray local files": []})
        remote.update({"fails": job.fails, "stray local files": os.listdir(home / "remote")})
        return local, remote, messages

    def differences(self) -> int:
        numbers = range(len(JOBS))
        for number in numbers:
            self.prepare(number)
        subprocess.run(["flashnet", "put", "-r", self.work / "before", f"{self.node}/{self.export}/"],
                       check=True)
        # fio spends most of a short run asleep.
        with ThreadPoolExecutor(6) as threads:
            results = list(threads.map(self.run, numbers))
        subprocess.run(["flashnet", "get", "-r", f"{self.node}/{self.export}/before",
                        self.work / "after"], check=True)

        count = 0
        for number, (local, remote, messages) in enumerate(results):
            # Blocks that are to be verified hold the time of day.
            contents = "verify=" not in JOBS[number].options
            local.update(describe_tree(self.work / str(number) / "local" / self.directory(number),
                                       contents))
            remote.update(describe_tree(self.work / "after" / str(number), contents))
            if local == remote:
                continue
            count += 1
            print(JOBS[number].options)
            for key in sorted(local.keys() | remote.keys()):
                if local.get(key) != remote.get(key):
                    print(f"    {key}: {local.get(key)} here, {remote.get(key)} on the node")
            print(messages)
        return count


if __name__ == "__main__":
    sys.exit(bool(Comparison(*sys.argv[1:]).differences()))
