"""The command line that the suites share."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path


def parser(problems: Iterable[str] = (), has_against: bool = False) -> argparse.ArgumentParser:
    """A parser that the running suite's docstring describes. A suite adds its own options."""
    suite = sys.modules["__main__"]
    result = argparse.ArgumentParser(
        prog=f"benches/run {Path(suite.__file__).stem}",
        description=suite.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    if problems:
        add_selection(result, "--problems", problems)
    if has_against:
        result.add_argument(
            "--against",
            type=_built_version,
            metavar="DIR",
            help="race the build of proximal_rs in this folder instead of the peers",
        )
    return result


def add_selection(
    parser: argparse.ArgumentParser, flag: str, names: Iterable[str], default: Iterable[str] = ()
) -> None:
    """An option that selects some of the names, by default all."""
    names, default = list(names), list(default)
    text = f"any of {', '.join(names)}; by default {', '.join(default) or 'all'}"
    parser.add_argument(
        flag, nargs="+", choices=names, default=default or names, metavar="NAME", help=text
    )


def _built_version(folder: str) -> Path:
    if not list(Path(folder).glob("proximal_rs/_native*.so")):
        raise argparse.ArgumentTypeError(f"{folder} does not hold a built package proximal_rs")
    return Path(folder).resolve()
