"""The benchmark of the page of a large run."""

import json
import shutil
import tempfile
import time
from pathlib import Path

from . import large_run
from .table import Row
from .tools import REPOSITORY, BenchError, Toolbox, timed_output


def report_once(toolbox: Toolbox, folder: Path, output: str) -> tuple[float, float]:
    """Its seconds, and its peak resident memory in MB."""
    report = [str(toolbox.program), "report", "large.assay", "-o", output]
    started_at = time.perf_counter()
    peak_kib, _ = timed_output(["/usr/bin/time", "-o", "/dev/stdout", "-f", "%M", *report], folder)
    return time.perf_counter() - started_at, int(peak_kib) * 1024e-6


def large_page(toolbox: Toolbox, count: int) -> list[Row]:
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        raise BenchError("there is no chromium on PATH. Install it")
    timing = ["node", str(REPOSITORY / "viewer/tests/timing.js"), browser, "large.html"]
    with tempfile.TemporaryDirectory(prefix="assay-bench-") as name:
        folder = Path(name)
        large_run.make(folder / "large.assay", large_run.Size())
        # These take long and vary little, so only the browser has rounds.
        text_s, text_peak_mb = report_once(toolbox, folder, "large.txt")
        page_s, page_peak_mb = report_once(toolbox, folder, "large.html")
        size_mb = (folder / "large.html").stat().st_size / 1e6
        rounds = [json.loads(timed_output(timing, folder)[0]) for _ in range(count)]
    opening_s = [max(view["open_ms"] for view in views.values()) / 1e3 for views in rounds]
    answers_ms = {view: [max(views[view]["answers_ms"]) for views in rounds] for view in rounds[0]}
    return [
        Row("Page of 4,096 ranks and 100,000 call paths", "MB", {"assay": [size_mb]}, limit=20),
        Row("Making the page", "s", {"assay": [page_s]}),
        Row("Making the text report", "s", {"assay": [text_s]}),
        Row("Peak memory for the page", "MB", {"assay": [page_peak_mb]}),
        Row("Peak memory for the text report", "MB", {"assay": [text_peak_mb]}),
        Row("From opening until the slowest view is drawn", "s", {"assay": opening_s}, limit=2),
        *(
            Row(f"Slowest answer to a selection: {view}", "ms", {"assay": times}, limit=100)
            for view, times in answers_ms.items()
        ),
    ]
