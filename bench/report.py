#!/usr/bin/env python3
"""Redraws the plot, and refills the tables in the docs, from bench/results.json.

A table stands between a marker and `<!-- end -->`:

    <!-- results WORKLOAD,... | PEER,SUBJECT,... -->   a row per workload; names may hold `*`
    <!-- results-by-subject WORKLOAD,... | PEER,SUBJECT,... -->
    <!-- registers -->

With --check it changes nothing, and fails if anything is out of date.
"""

import json
import math
import re
import sys
from fnmatch import fnmatchcase
from html import escape
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MARKED = re.compile(r"(<!-- (results|results-by-subject|registers) ([^>]*?) ?-->\n).*?(<!-- end -->)", re.DOTALL)
PLOTTED = ("one-per-block", "all-threads")
BARS = ("cas-spin", "libcu++", "spin-lock", "mutex", "with-lock", "combiner", "warp-combiner", "atomic-add")
NOT_OURS = ("cas-spin", "libcu++", "atomic-add")

Times = dict[tuple[str, str], float]


def figure(value: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}"


def markdown(rows: list[list[str]]) -> str:
    rule = ["---"] + ["--:"] * (len(rows[0]) - 1)
    return "".join(f"| {' | '.join(row)} |\n" for row in [rows[0], rule, *rows[1:]])


def results_table(times: Times, request: str, by_subject: bool) -> str:
    patterns, subjects = ([name.strip() for name in side.split(",")] for side in request.split("|"))
    known = list(dict.fromkeys(workload for workload, _ in times))
    workloads = [name for pattern in patterns for name in known if fnmatchcase(name, pattern)]
    unknown = [pattern for pattern in patterns if not any(fnmatchcase(name, pattern) for name in known)]
    unknown += [subject for subject in subjects if not any((name, subject) in times for name in workloads)]
    if unknown:
        sys.exit(f"bench/results.json has no rows for {', '.join(unknown)}")

    def cell(workload: str, subject: str) -> str:
        time, peer = times.get((workload, subject)), times.get((workload, subjects[0]))
        if time is None:
            return ""
        return figure(time) if peer is None or subject == subjects[0] else f"{figure(time)} ({figure(peer / time)}×)"

    rows = [["ms", *(f"`{subject}`" for subject in subjects)]]
    rows += [[f"`{name}`", *(cell(name, subject) for subject in subjects)] for name in workloads]
    return markdown([list(row) for row in zip(*rows)] if by_subject else rows)


def plot(times: Times, card: str) -> str:
    """Bars on a logarithmic axis, one panel per workload."""
    decade, left, row = 72, 110, 24
    panel, height = left + 5 * decade + 10, 86 + row * len(BARS)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{panel * len(PLOTTED)}" height="{height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="{height - 8}" fill="#555">Milliseconds on a logarithmic axis; shorter is better. '
        f"Blue is warpsync. {escape(card)}.</text>",
    ]
    for column, workload in enumerate(PLOTTED):
        x = column * panel + left
        lowest = math.floor(math.log10(min(times[workload, subject] for subject in BARS)))
        highest = max(times[workload, subject] for subject in BARS)
        scale = 4.3 * decade / (math.log10(highest) - lowest)
        parts.append(f'<text x="{x}" y="24" font-weight="bold">{workload}</text>')
        for index, subject in enumerate(BARS):
            time, y = times[workload, subject], 40 + row * index
            width = (math.log10(time) - lowest) * scale
            colour = "#9aa0a6" if subject in NOT_OURS else "#1a66c2"
            parts += [
                f'<text x="{x - 8}" y="{y + 13}" text-anchor="end">{subject}</text>',
                f'<rect x="{x}" y="{y}" width="{width:.0f}" height="17" fill="{colour}"/>',
                f'<text x="{x + width + 6:.0f}" y="{y + 13}">{figure(time)}</text>',
            ]
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    results = json.loads((ROOT / "bench/results.json").read_text(encoding="utf-8"))
    times: Times = {(row["workload"], row["subject"]): row["median_ms"] for row in results["rows"]}

    def refill(match: re.Match[str]) -> str:
        marker, kind, request, end = match.groups()
        if kind == "registers":
            counts = [[f"`{subject}`", str(count)] for subject, count in results["registers"].items()]
            return marker + markdown([["Kernel", "Registers"], *counts]) + end
        table = results_table(times, request, kind == "results-by-subject")
        return f"{marker}{table}\nMeasured on an {results['card']}.\n{end}"

    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    wanted = {page: MARKED.sub(refill, page.read_text(encoding="utf-8")) for page in pages}
    wanted[ROOT / "docs/locks.svg"] = plot(times, results["card"])
    stale = [path for path, text in wanted.items() if not path.exists() or path.read_text(encoding="utf-8") != text]
    if sys.argv[1:] == ["--check"]:
        if stale:
            sys.exit(f"out of date, run bench/report.py: {', '.join(path.name for path in stale)}")
    elif sys.argv[1:]:
        sys.exit(__doc__)
    else:
        for path in stale:
            path.write_text(wanted[path], encoding="utf-8")


if __name__ == "__main__":
    main()
