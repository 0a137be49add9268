"""Installs Postgres and pgvector from conda-forge."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

import rattler
from filelock import FileLock

from apps.core.errors import SetupError

CHANNEL = "conda-forge"
SPECS = ["postgresql 18.*", "pgvector"]
LOCK = Path(__file__).with_name("postgres.lock")
LOCKED_PLATFORM = "linux-64"

# The prefix is patched into space reserved in the programs, and initdb passes it through a shell.
MAX_PREFIX_BYTES = 250
UNUSABLE = '$`"\\'


def install(prefix: Path) -> None:
    """The programs have their prefix baked in, so they are installed in place, and a marker is written last."""
    marker, cache = prefix / ".complete", prefix.with_name(f"{prefix.name}-packages")
    with FileLock(prefix.with_name(f"{prefix.name}.lock")):
        if marker.exists():
            return
        if len(bytes(prefix)) > MAX_PREFIX_BYTES or set(str(prefix)) & set(UNUSABLE):
            raise SetupError(
                f"Postgres cannot be installed in {prefix}; set ERRORHUB_DOWNLOADS_DIR to a shorter path "
                f"without any of {UNUSABLE}"
            )
        print("Downloading Postgres and pgvector (about 45 MB)...", file=sys.stderr)
        command = [sys.executable, "-P", "-m", __name__, str(prefix), str(cache)]
        if (done := subprocess.run(command, stdout=subprocess.PIPE, text=True)).returncode:
            raise SetupError(
                f"Could not download Postgres from conda-forge ({done.stdout.strip() or 'it was stopped'}); "
                "check the network, or set DATABASE_URL to a Postgres of your own."
            )
        marker.touch()
        shutil.rmtree(cache, ignore_errors=True)


async def _install(prefix: Path, cache: Path) -> None:
    if str(rattler.Subdir.current()) == LOCKED_PLATFORM:
        records = [_record(*line.split()) for line in LOCK.read_text().splitlines() if not line.startswith("#")]
    else:
        gateway = rattler.Gateway(cache_dir=cache / "index")
        records = await rattler.solve(
            [CHANNEL], SPECS, gateway=gateway, virtual_packages=rattler.VirtualPackage.detect()
        )
    await rattler.install(records, prefix, cache_dir=cache, show_progress=sys.stderr.isatty())


def _record(subdir: str, file_name: str, sha256: str) -> rattler.RepoDataRecord:
    name, version, build = file_name.removesuffix(".conda").rsplit("-", 2)
    package = rattler.PackageRecord(name, version, rattler.BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256))
    base = rattler.Channel(CHANNEL).base_url
    return rattler.RepoDataRecord(package, file_name, f"{base}{subdir}/{file_name}", base)


def main(prefix: Path, cache: Path) -> None:
    """In a process of its own that ends abruptly, since rattler's threads can crash an interpreter that shuts down."""
    try:
        asyncio.run(_install(prefix, cache))
    except (Exception, KeyboardInterrupt) as error:
        print(type(error).__name__, flush=True)
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
