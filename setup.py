# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Builds the Python package's extension, with libflashnet's sources compiled in."""
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from glob import glob
from pathlib import Path
from typing import Any

from setuptools import Distribution, Extension, setup
from setuptools.command.build_ext import build_ext

INCLUDES = ["user/lib", "user/lib/include", "user/common", "user/platform", "kernel/include",
            "kernel/wire"]
DEBIAN_PACKAGES = {"sys/epoll.h": "libc6-dev", "Python.h": "python3-dev",
                   "isa-l/crc.h": "libisal-dev", "openssl/hmac.h": "libssl-dev"}
FLAGS = ["-std=gnu11", "-D_GNU_SOURCE=1", "-pthread", "-fno-strict-aliasing", "-fvisibility=hidden",
         "-Wno-sign-compare"]
METADATA = "build/python"


def files(*patterns: str) -> list[str]:
    return sorted({name for pattern in patterns for name in glob(pattern, recursive=True)})


SOURCES = files("user/python/*/*.c", "user/lib/**/*.c", "kernel/wire/*.c",
                *(f"user/common/{name}.c"
                  for name in ("credential", "key_file", "remote", "tls_profile")))
HEADERS = files("user/python/**/*.h", *(f"{folder}/**/*.h" for folder in INCLUDES))
WITH_ADAPTERS = files(*(f"user/lib/transport/{name}*.c" for name in ("adapter", "rdma", "verbs")))
WITHOUT_ADAPTERS = ["user/python/native/no_adapters.c"]


class BuildExtension(build_ext):  # type: ignore[misc]
    def get_source_files(self) -> list[str]:
        """What a source distribution must hold."""
        return SOURCES + HEADERS

    def has_header(self, name: str) -> bool:
        command = [*self.compiler.compiler_so, f"-I{sysconfig.get_path('include')}",
                   *(f"-I{folder}" for folder in self.include_dirs), "-E", "-x", "c", "-"]
        try:
            result = subprocess.run(command, input=f"#include <{name}>\n", text=True,
                                    capture_output=True)
        except OSError as error:
            sys.exit(f"flashnet needs a C compiler, but {shlex.quote(command[0])} does not run: "
                     f"{error.strerror}. On Debian, install gcc.")
        return result.returncode == 0

    def build_extension(self, extension: Extension) -> None:
        for header, package in DEBIAN_PACKAGES.items():
            if not self.has_header(header):
                sys.exit(f"flashnet needs the header {header}. On Debian, install {package}.")
        left_out = WITHOUT_ADAPTERS if self.has_header("rdma/rdma_cma.h") else WITH_ADAPTERS
        extension.sources = [source for source in SOURCES if source not in left_out]
        self.compile_in_parallel()
        super().build_extension(extension)

    def compile_in_parallel(self) -> None:
        compile_some = self.compiler.compile

        def compile_all(sources: list[str], **options: Any) -> list[str]:
            with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
                jobs = [pool.submit(compile_some, [source], **options) for source in sources]
                return [name for job in jobs for name in job.result()]

        self.compiler.compile = compile_all


class WithLicences(Distribution):  # type: ignore[misc]
    def parse_config_files(self, *arguments: Any, **options: Any) -> None:
        """No way of saying this in pyproject.toml suits both old and new setuptools."""
        super().parse_config_files(*arguments, **options)
        self.metadata.license_files = files("LICENSE", "LICENSES/*")


def version() -> str:
    return str(re.findall(r'FLASHNET_VERSION\s+"(.*)"',
                          Path("kernel/include/version.h").read_text())[0])


# setuptools would write beside the sources and into make's build/lib, and reuse stale files there.
os.makedirs(METADATA, exist_ok=True)
with tempfile.TemporaryDirectory() as scratch:
    setup(
        version=version(),
        distclass=WithLicences,
        ext_modules=[Extension("flashnet._native", SOURCES, include_dirs=INCLUDES,
                               extra_compile_args=FLAGS, libraries=["isal", "ssl", "crypto", "dl"],
                               extra_link_args=["-pthread"], py_limited_api=True)],
        cmdclass={"build_ext": BuildExtension},
        options={"build": {"build_base": scratch}, "egg_info": {"egg_base": METADATA},
                 "bdist_wheel": {"py_limited_api": "cp311"}},
    )
