"""How long sluice itself takes: as its input grows, and for each command."""

import sys
import tempfile
from pathlib import Path

import measure
from measure import ROOT, SLUICE, TOOLS, Command, Refused, Row

SHAPES = ("line", "diamonds", "loops", "nest")
SIZES = (1_000, 10_000, 100_000)
LARGEST_FOR_CIRCT = 10_000


def grown(shape: str, size: int, folder: str) -> Path:
    kernel = Path(folder, f"{shape}{size}.mlir")
    kernel.write_text(measure.run([sys.executable, TOOLS / "grow.py", shape, str(size)]).stdout)
    return kernel


def scaling(with_circt: bool) -> dict[str, dict[str, Row]]:
    """By tool, the time and the memory of a compile of each shape at each size."""
    tools: dict[str, dict[str, Row]] = {"sluice": {}, "circt": {}}
    with tempfile.TemporaryDirectory() as scratch:
        design = Path(scratch, "design.sv")
        for shape in SHAPES:
            for size in SIZES:
                kernel, name = grown(shape, size, scratch), f"{shape} {size:,}"
                try:
                    tools["sluice"][name] = measure.compile_with_sluice(kernel, design)
                    if with_circt and size <= LARGEST_FOR_CIRCT:
                        tools["circt"][name] = measure.compile_with_circt(kernel, design)
                except Refused as why:
                    tools["circt" if name in tools["sluice"] else "sluice"][name] = {"fail": str(why)}
    return tools


def commands() -> dict[str, Row]:
    """Milliseconds for each command, on a small kernel, on one with a long run and on a large one."""
    with tempfile.TemporaryDirectory() as scratch:
        inputs: dict[str, tuple[Path, Command]] = {
            name: (ROOT / "examples" / name / "kernel.mlir", ["--input", ROOT / "examples" / name / "input.json"])
            for name in ("fir", "matrix")
        }
        inputs["diamonds 10,000"] = (grown("diamonds", 10_000, scratch), ["--seed", "1"])
        rows: dict[str, Row] = {}
        for name, (kernel, data) in inputs.items():
            lines: dict[str, Command] = {
                "run": data,
                "opt": ["--passes", "canonicalize,cse,lower-to-cf,maximize-ssa"],
                "compile": [],
                "sim": data,
                "report": [*data, "-o", Path(scratch, "report.html")],
            }
            rows[name] = {verb: 1000 * measure.seconds([SLUICE, verb, kernel, *flags]) for verb, flags in lines.items()}
        return rows


def verdicts(cases: list[Path]) -> dict[str, dict[str, Row]]:
    """By simulator, the milliseconds from the command to the verdict on each kernel."""

    def row(case: Path, simulator: str) -> Row:
        command: Command = [SLUICE, "sim", case / "kernel.mlir", "--input", case / "input.json"]
        return {"sim_ms": 1000 * measure.seconds([*command, "--simulator", simulator])}

    return {simulator: {case.name: row(case, simulator) for case in cases} for simulator in ("builtin", "verilator")}
