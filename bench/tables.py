"""The tables of times in the manual. Each function gives rows of cells, the heading first."""

import sys
from fnmatch import fnmatchcase
from typing import Any

import labels
from labels import SUBJECTS
from plots import Times, figure

Rows = list[list[str]]


def names(request: str) -> list[str]:
    return [name.strip() for name in request.split(",")]


def time(times: Times, workload: str, subject: str) -> float:
    if (workload, subject) not in times:
        sys.exit(f"the results have no row for {workload}/{subject}")
    return times[workload, subject]


def matching(times: Times, patterns: str) -> list[str]:
    known = list(dict.fromkeys(workload for workload, _ in times))
    found = {pattern: [name for name in known if fnmatchcase(name, pattern)] for pattern in names(patterns)}
    if unknown := [pattern for pattern, workloads in found.items() if not workloads]:
        sys.exit(f"the results have no rows for {', '.join(unknown)}")
    return [name for workloads in found.values() for name in workloads]


def label(subject: str, workloads: list[str]) -> str:
    return labels.find(SUBJECTS, subject, workloads[0])


def by_workload(times: Times, request: str) -> Rows:
    """`WORKLOAD,... | PEER,SUBJECT,...`: a row for each workload, with speed-ups over the peer."""
    patterns, columns = request.split("|")
    workloads, subjects = matching(times, patterns), names(columns)
    if unknown := [subject for subject in subjects if not any((name, subject) in times for name in workloads)]:
        sys.exit(f"the results have no rows for {', '.join(unknown)} in {patterns}")

    def cell(workload: str, subject: str) -> str:
        if (workload, subject) not in times:
            return ""
        own, first = times[workload, subject], next(it for it in subjects if (workload, it) in times)
        return figure(own) if subject == first else f"{figure(own)} ({figure(times[workload, first] / own)}×)"

    rows = [[labels.workload(name), *(cell(name, subject) for subject in subjects)] for name in workloads]
    return [["ms", *(label(subject, workloads) for subject in subjects)], *rows]


def by_subject(times: Times, request: str) -> Rows:
    """`WORKLOAD,...`: a row for each subject that ran in one of them, the peers first."""
    workloads, order = matching(times, request), list(SUBJECTS.values())
    subjects = {labels.find(SUBJECTS, subject, name): subject for name, subject in times if name in workloads}
    rows = [
        [title, *(figure(times[name, subject]) if (name, subject) in times else "" for name in workloads)]
        for title, subject in sorted(subjects.items(), key=lambda pair: order.index(pair[0]))
    ]
    return [["ms", *map(labels.workload, workloads)], *rows]


def versus(times: Times, request: str) -> Rows:
    """`API/WORKLOAD/SUBJECT/LIBRARY/EXPERT,...`: a row for each. One of the two peers may be left empty."""
    rows = [["Ours", "Workload", "ms", "NVIDIA's library", "Speed beside it", "Expert C++", "Speed beside it"]]
    for api, name, subject, *peers in (entry.split("/") for entry in names(request)):
        own = time(times, name, subject)
        cells = [[label(it, [name]), f"{time(times, name, it) / own:.2f}×"] if it else ["", ""] for it in peers]
        rows.append([f"`{api}`", labels.workload(name), figure(own), *cells[0], *cells[1]])
    return rows


def registers(counts: dict[str, int]) -> Rows:
    kernels: dict[int, list[str]] = {}
    for subject, count in counts.items():
        kernels.setdefault(count, []).append(labels.find(SUBJECTS, subject))
    return [["Registers", "Kernels"], *([str(count), "; ".join(kernels[count])] for count in sorted(kernels))]


def checker(results: list[dict[str, Any]]) -> Rows:
    rows = [
        [labels.find(labels.CHECKER, row["subject"], row["workload"]), figure(row["median_ms"] / 1000), row["peak_mib"]]
        for row in results
    ]
    return [["Workload", "Seconds", "Peak MiB"], *([str(cell) for cell in row] for row in rows)]


def costs(results: list[dict[str, Any]]) -> Rows:
    rows = [["Time with", "Workloads", "Rows", "Geometric mean", "Rows over 1.03×", "Worst"]]
    for row in results:
        worst = f"{row['worst']:.3f}× `{row['worst_row']}`"
        mean, over = f"{row['mean']:.3f}×", str(row["over_3_percent"])
        rows.append([row["what"], row["rows"], str(row["count"]), mean, over, worst])
    return rows
