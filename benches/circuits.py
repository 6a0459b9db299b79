"""The circuits of sluice and of CIRCT for each kernel, beside Dynamatic's published figures."""

import csv
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import cpu_count
from pathlib import Path

import measure
from measure import BENCHES, Refused, Row
from tools.judge import read_signature

Compiler = Callable[[Path, Path], Row]


@dataclass
class Effort:
    synthesise: bool
    route: bool


def reference(table: str, column: str) -> dict[str, float]:
    """One column of a table under reference/, by kernel; the best where a kernel has several rows."""
    best: dict[str, float] = {}
    for row in csv.DictReader((BENCHES / "reference" / f"{table}.csv").read_text().splitlines()):
        best[row["kernel"]] = min(float(row[column]), best.get(row["kernel"], float("inf")))
    return best


def dynamatic() -> dict[str, Row]:
    columns = {name: reference("published", name) for name in ("cycles", "luts", "ffs", "period_ns")}
    return {kernel: {name: column[kernel] for name, column in columns.items()} for kernel in columns["cycles"]}


def evaluate(cases: list[Path], compiler: Compiler, effort: Effort) -> dict[str, Row]:
    """Compiles one case at a time, so that the times are undisturbed; then judges and costs them in parallel."""
    with tempfile.TemporaryDirectory() as scratch:
        designs = {case: Path(scratch, f"{case.name}.sv") for case in cases}

        def compiled(case: Path) -> Row:
            try:
                return compiler(case / "kernel.mlir", designs[case])
            except Refused as why:
                return {"fail": str(why)}

        def judged(case: Path, row: Row) -> Row:
            if "fail" not in row:
                row |= measure.cycles(designs[case], case)
            if "fail" not in row and effort.synthesise:
                top = read_signature((case / "kernel.mlir").read_text(), None).name
                row |= measure.area(designs[case], top, effort.route)
            if "period_ns" in row:
                row["time_us"] = row["cycles"] * row["period_ns"] / 1000
            print(f"{case.name}: {row}", file=sys.stderr)
            return row

        rows = [compiled(case) for case in cases]
        with ThreadPoolExecutor(cpu_count()) as pool:
            return dict(zip((case.name for case in cases), pool.map(judged, cases, rows), strict=True))


def with_sluice(cases: list[Path], effort: Effort, config: str = "") -> dict[str, Row]:
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        print(config, file=file, flush=True)
        flags = ["--config", file.name] if config else []
        rows = evaluate(cases, lambda kernel, design: measure.compile_with_sluice(kernel, design, flags), effort)
    trips = reference("bounds", "trips") | reference("fresh", "trips")
    return {name: row | {"rate": trips[name] / row["cycles"]} if "cycles" in row else row for name, row in rows.items()}
