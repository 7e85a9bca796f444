"""Sums up the rounds of a benchmark as a Markdown table."""

import math
import statistics
from dataclasses import dataclass

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Row:
    title: str
    unit: str
    values: dict[str, list[float]]  # By tool, one for each round.
    limit: float | None = None  # The most that assay's value may be.
    floor: float = -math.inf  # And the least.
    judged: str = "assay"  # The column that they apply to.


def median_interval(values: list[float]) -> tuple[float, float] | None:
    """The sign test's interval, which assumes nothing about the noise. It needs six values."""
    count = len(values)
    ordered = sorted(values)
    interval = None
    outside = 0
    for dropped in range(count // 2):
        outside += 2 * math.comb(count, dropped)
        if outside / 2**count > 1 - CONFIDENCE:
            break
        interval = ordered[dropped], ordered[-1 - dropped]
    return interval


def number(value: float) -> str:
    return f"{value:.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f}"


def summary(values: list[float]) -> str:
    if not values:
        return ""
    interval = median_interval(values)
    spread = f" [{number(interval[0])}, {number(interval[1])}]" if interval else ""
    return number(statistics.median(values)) + spread


def verdict(values: list[float], limit: float, floor: float = -math.inf) -> str:
    if not values:
        return "not measured"
    word = "met" if floor <= statistics.median(values) <= limit else "missed"
    low, high = median_interval(values) or (min(values), max(values))
    is_close = low <= limit < high or low < floor <= high
    return f"{word}, within the noise" if is_close else word


def cells(row: Row, tools: list[str]) -> list[str]:
    figures = [summary(row.values.get(tool, [])) for tool in tools]
    judged = ["", ""]
    if row.limit is not None:
        target = f"{row.floor:g} to" if math.isfinite(row.floor) else "<="
        judged = [f"{target} {row.limit:g}", verdict(row.values[row.judged], row.limit, row.floor)]
    elif math.isfinite(row.floor):
        judged = [f">= {row.floor:g}", verdict(row.values[row.judged], math.inf, row.floor)]
    return [f"{row.title} ({row.unit})", *figures, *judged]


def render(rows: list[Row]) -> str:
    tools = list(dict.fromkeys(tool for row in rows for tool in row.values))
    lines = [["", *tools, "target", "result"], *(cells(row, tools) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
