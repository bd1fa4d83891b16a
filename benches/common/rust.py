"""Runs the Rust programs of `suites/`."""

import os
import subprocess
from pathlib import Path

MANIFEST = Path(__file__).parents[1] / "Cargo.toml"


def command(name: str, *arguments: object) -> list[str]:
    profile = os.environ.get("BENCH_PROFILE", "bench")
    cargo = ["cargo", "bench", "--quiet", "--manifest-path", MANIFEST, "--profile", profile]
    return list(map(str, [*cargo, "--bench", name, "--", *arguments]))


def output(name: str, *arguments: object) -> str:
    return subprocess.check_output(command(name, *arguments), text=True)
