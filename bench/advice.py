"""The gain that each kind of advice predicts, against what its example's cure really gains."""

import math
import random
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

from .examples import Advice, Example, build_all, sources
from .table import Row
from .tools import BenchError, Toolbox

# Of predicted over measured gain.
ESTIMATE_RANGE = (0.8, 1.2)
BOUND_RANGE = (1.0, 3.0)


def compare(example: Example, assay: Path, count: int) -> Row:
    """Each round has a profile and, without assay, a slow and a cured run, in a random order."""
    slow_s: list[float] = []
    cured_s: list[float] = []
    given: list[Advice | None] = []
    steps: list[Callable[[], None]] = [
        lambda: slow_s.append(example.slow.time_s()),
        lambda: cured_s.append(example.cured.time_s()),
        lambda: given.append(example.slow.profile(assay).of_kind(example.kind)),
    ]
    for _ in range(count):
        for step in random.sample(steps, len(steps)):
            step()
    predicted = [advice["gain_s"] if advice else 0.0 for advice in given]
    measured = [slow - cured for slow, cured in zip(slow_s, cured_s, strict=True)]
    figures = {"predicted": predicted, "measured": measured}
    if example.is_harmless_here(slow_s, cured_s) and not statistics.median(predicted):
        return Row(f"{example.kind}, harmless on this CPU and not advised", "s", figures)
    figures["ratio"] = [
        ours / real if real > 0 else math.inf
        for ours, real in zip(predicted, measured, strict=True)
    ]
    is_bound = any(advice["gain_is_bound"] for advice in given if advice)
    floor, limit = BOUND_RANGE if is_bound else ESTIMATE_RANGE
    claim = "bound" if is_bound else "estimate" if any(given) else "not advised"
    return Row(f"{example.kind}, {claim}", "s", figures, limit=limit, floor=floor, judged="ratio")


def gains(toolbox: Toolbox, count: int, kind: str | None = None) -> list[Row]:
    with tempfile.TemporaryDirectory(prefix="assay-bench-") as folder:
        chosen = [sources()[kind]] if kind else sources().values()
        examples = [Example(source, Path(folder)) for source in chosen]
        if failures := build_all(examples):
            raise BenchError("; ".join(map(str, failures.values())))
        return [compare(example, toolbox.program, count) for example in examples]
