"""Prints the results, as a table or as JSON Lines."""

import json
from dataclasses import asdict, dataclass, field

from measurement import Measurement

_LISTED_RATES = 7  # Of more layers, the table gives the range.


@dataclass
class Row:
    workload: str
    ours: Measurement | None = None
    peers: dict[str, Measurement] = field(default_factory=dict)  # By form.
    errors: list[str] = field(default_factory=list)

    @property
    def peer_form(self) -> str | None:
        """That of the fastest peer."""
        return min(self.peers, key=lambda form: self.peers[form].step_ms, default=None)

    @property
    def peer(self) -> Measurement | None:
        return self.peers[self.peer_form] if self.peer_form else None

    @property
    def time_ratio(self) -> float | None:
        """The peer's time over ours."""
        return self.peer.step_ms / self.ours.step_ms if self.ours and self.peer else None

    @property
    def memory_ratio(self) -> float | None:
        """The peer's peak memory over ours."""
        if self.ours and self.ours.peak_bytes and self.peer and self.peer.peak_bytes:
            return self.peer.peak_bytes / self.ours.peak_bytes
        return None


def print_json(rows: list[Row]) -> None:
    for row in rows:
        ratios = {"time_ratio": row.time_ratio, "memory_ratio": row.memory_ratio}
        fastest = {"peer_form": row.peer_form, "peer": asdict(row.peer) if row.peer else None}
        print(json.dumps(asdict(row) | fastest | ratios))


def print_table(rows: list[Row]) -> None:
    numbers = ["ours ms", "peer ms", "ratio", "ours MiB", "peer MiB", "ratio"]
    words = ["fastest peer", "ours firing %", "peer firing %"]
    table = [["workload", *numbers, *words], *map(_cells, rows)]
    aligns = "<" + ">" * len(numbers) + "<" * len(words)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        columns = zip(cells, aligns, widths, strict=True)
        print("  ".join(f"{cell:{align}{width}}" for cell, align, width in columns).rstrip())
    for side, results in ("Ours", [r.ours for r in rows]), ("Peer", [r.peer for r in rows]):
        if devices := {result.device for result in results if result}:
            print(f"{side} on {', '.join(sorted(devices))}")


def _cells(row: Row) -> list[str]:
    sides = (row.ours, row.peer)
    return [
        row.workload,
        *(f"{side.step_ms:.3f}" if side else "-" for side in sides),
        _ratio(row.time_ratio),
        *(f"{side.peak_bytes / 2**20:.0f}" if side and side.peak_bytes else "-" for side in sides),
        _ratio(row.memory_ratio),
        row.peer_form or "-",
        *(_percentages(side.firing_rates) if side else "-" for side in sides),
    ]


def _ratio(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.2f}"


def _percentages(rates: dict[str, float]) -> str:
    if len(rates) > _LISTED_RATES:
        return f"{100 * min(rates.values()):.1f} to {100 * max(rates.values()):.1f}"
    return " ".join(f"{100 * rate:.1f}" for rate in rates.values())
