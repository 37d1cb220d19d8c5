#!/usr/bin/env python3
"""Redraws the plots, and refills the tables in the docs, from bench/results.json.

A table stands between a marker and `<!-- end -->`:

    <!-- results WORKLOAD,... | PEER,SUBJECT,... -->   a row per workload; names may hold `*`
    <!-- results-by-subject WORKLOAD,... | PEER,SUBJECT,... -->
    <!-- versus WORKLOAD/SUBJECT/PEER,... -->          a row for each, beside libcu++ and that peer
    <!-- results-matrix LINE,... -->                   summaries; matrix_report.py names the lines
    <!-- registers -->
    <!-- compilers -->                                 from results-rust-cuda.json

With --check it changes nothing, and fails if anything is out of date.
"""

import json
import re
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import compilers_report
import matrix_report
from plots import Times, bars, figure, sweep

ROOT = Path(__file__).resolve().parent.parent
MARKED = re.compile(r"(<!-- (results|results-by-subject|results-matrix|versus|registers|compilers) ([^>]*?) ?-->\n).*?(<!-- end -->)", re.DOTALL)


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


def versus_table(times: Times, request: str) -> str:
    rows = [["Workload", "Ours", "ms", "Over `libcu++`", "Hand-written peer", "Over that"]]
    for name, subject, peer in (entry.strip().split("/") for entry in request.split(",")):
        if unknown := [other for other in (subject, "libcu++", peer) if (name, other) not in times]:
            sys.exit(f"bench/results.json has no rows for {', '.join(unknown)} in {name}")
        time = times[name, subject]
        over_library, over_peer = (f"{figure(times[name, other] / time)}×" for other in ("libcu++", peer))
        rows.append([f"`{name}`", f"`{subject}`", figure(time), over_library, f"`{peer}`", over_peer])
    return markdown(rows)


def load(name: str) -> tuple[dict[str, Any], Times]:
    results = json.loads((ROOT / "bench" / name).read_text(encoding="utf-8"))
    return results, {(row["workload"], row["subject"]): row["median_ms"] for row in results["rows"]}


def main() -> None:
    results, times = load("results.json")

    def refill(match: re.Match[str]) -> str:
        marker, kind, request, end = match.groups()
        if kind == "registers":
            counts = [[f"`{subject}`", str(count)] for subject, count in results["registers"].items()]
            return marker + markdown([["Kernel", "Registers"], *counts]) + end
        if kind == "compilers":
            both, their_times = load("results-rust-cuda.json")
            return f"{marker}{markdown(compilers_report.summary(their_times))}\nMeasured on an {both['card']}.\n{end}"
        if kind == "versus":
            table = versus_table(times, request)
        elif kind == "results-matrix":
            table = markdown(matrix_report.summary(times, request))
        else:
            table = results_table(times, request, kind == "results-by-subject")
        return f"{marker}{table}\nMeasured on an {results['card']}.\n{end}"

    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    wanted = {page: MARKED.sub(refill, page.read_text(encoding="utf-8")) for page in pages}
    wanted[ROOT / "docs/locks.svg"] = bars(times, results["card"])
    wanted[ROOT / "docs/sweep.svg"] = sweep(times, results["card"])
    wanted[ROOT / "docs/collectives.svg"] = matrix_report.picture(times, results["card"])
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
