"""The Markdown tables that the suites print."""

from __future__ import annotations

from common.ladder import Run


def header(*titles: str) -> None:
    row(*titles)
    print("|---" * len(titles) + "|", flush=True)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def shape(matrix: object) -> str:
    return " × ".join(f"{size:,}" for size in matrix.shape)


def comparison(ours: Run, peer_name: str, peer: Run) -> list[str]:
    """The cells "proximal", "Peer" and "Ratio". A ">" says that the peer was never accurate."""
    if not ours.goals_met:
        raise RuntimeError("proximal did not reach the accuracy that it certified")
    bound = "" if peer.goals_met else ">"
    return [
        f"{ours.seconds:.2g} s",
        f"{peer_name}, {bound}{peer.seconds:.2g} s",
        f"{bound}{peer.seconds / ours.seconds:.1f}×",
    ]
