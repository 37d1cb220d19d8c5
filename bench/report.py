#!/usr/bin/env python3
"""Redraws the plots, and refills every figure in the manual, from the results files in bench/.

A table, or a figure in a sentence, stands between a marker and `<!-- end -->`:

    <!-- results WORKLOAD,... | PEER,SUBJECT,... -->   a row for each workload; names may hold `*`
    <!-- results-by-subject WORKLOAD,... -->           a row for each subject
    <!-- versus API/WORKLOAD/SUBJECT/PEER/PEER,... --> a row for each, beside a library and expert C++
    <!-- results-matrix LINE,... -->                   summaries; matrix_report.py names the lines
    <!-- registers -->
    <!-- checker -->                                   from results-sim.json
    <!-- compilers -->                                 from results-rust-cuda.json
    <!-- costs -->                                     from results-costs.json, with its method
    <!-- one-off NAME -->                              from results-one-off.json, with its method
    <!-- time WORKLOAD/SUBJECT -->                     milliseconds, in a sentence
    <!-- card FILE -->                                 what FILE.json was measured on, in a sentence

A marker in a sentence must not begin its line, where Markdown would take the line for HTML.
With --check it changes nothing, and fails if anything is out of date.
"""

import json
import re
import sys
from functools import cache
from pathlib import Path
from typing import Any

import compilers_report
import matrix_report
import tables
from plots import Times, bars, figure, sweep

ROOT = Path(__file__).resolve().parent.parent
MARKED = re.compile(r"(<!-- ([\w-]+) ([^>]*?) ?-->)((?:(?!<!--).)*)<!-- end -->", re.DOTALL)


@cache
def load(name: str) -> dict[str, Any]:
    return json.loads((ROOT / "bench" / f"{name}.json").read_text(encoding="utf-8"))


def times_in(name: str) -> Times:
    return {(row["workload"], row["subject"]): row["median_ms"] for row in load(name)["rows"]}


def markdown(rows: tables.Rows) -> str:
    """A table, whose columns of numbers are aligned to the right."""
    rule = ["--:" if all(re.match(r"\d|$", cell) for cell in column[1:]) else "---" for column in zip(*rows)]
    return "\n" + "".join(f"| {' | '.join(row)} |\n" for row in [rows[0], rule, *rows[1:]])


def one_off(name: str) -> str:
    found = load("results-one-off")[name]
    card = f" Measured on an {found['card']}." if found["card"] else ""
    return f"\n{found['method']}{card}\n{markdown(found['table'])}"


def costs() -> str:
    found = load("results-costs")
    method = (
        f"Our side of each row ran in turn in one process on an {found['card']}: as it ships, with the cures cut from\n"
        "its PTX, and with a time limit. Each time is a median of up to 9 runs. A launch with no limit has no code for one.\n"
        "The cures here are all but the `pmevent`, which none of these kernels has, and the return that no lane takes."
    )
    return f"\n{method}\n{markdown(tables.costs(found['rows']))}"


def contents(kind: str, request: str) -> str:
    times = times_in("results")
    match kind:
        case "results":
            return markdown(tables.by_workload(times, request))
        case "results-by-subject":
            return markdown(tables.by_subject(times, request))
        case "versus":
            return markdown(tables.versus(times, request))
        case "results-matrix":
            return markdown(matrix_report.summary(times, request))
        case "registers":
            return markdown(tables.registers(load("results")["registers"]))
        case "checker":
            return markdown(tables.checker(load("results-sim")["rows"]))
        case "compilers":
            return markdown(compilers_report.summary(times_in("results-rust-cuda")))
        case "costs":
            return costs()
        case "one-off":
            return one_off(request)
        case "time":
            return figure(tables.time(times, *request.split("/")))
        case "card":
            return load(request)["card"]
    sys.exit(f"`{kind}` is no marker: see bench/report.py")


def refilled(page: Path) -> str:
    text = page.read_text(encoding="utf-8")
    filled, count = MARKED.subn(lambda it: f"{it[1]}{contents(it[2], it[3])}<!-- end -->", text)
    if text.count("<!--") != 2 * count:
        sys.exit(f"{page.name} has a marker with no end, or an end with no marker")
    return filled


def main() -> None:
    times, card = times_in("results"), load("results")["card"]
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    wanted = {page: refilled(page) for page in pages}
    wanted[ROOT / "docs/locks.svg"] = bars(times, card)
    wanted[ROOT / "docs/sweep.svg"] = sweep(times, card)
    wanted[ROOT / "docs/collectives.svg"] = matrix_report.picture(times, card)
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
