"""Measurements of one process, and of one circuit."""

import hashlib
import json
import re
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import Any

from tools.cost import cost
from tools.judge import Failure, judge

BENCHES = Path(__file__).resolve().parent
ROOT = BENCHES.parent
TOOLS = BENCHES / "tools"
SLUICE = ROOT / "target/release/sluice"
CACHE = ROOT / "target/bench-cache"
TIMEOUT_S = 600
Row = dict[str, Any]
Command = Sequence[str | Path]


class Refused(Exception):
    """A tool gave no result; the text is the first line of its complaint."""


def run(command: Command) -> subprocess.CompletedProcess[str]:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S, check=False)
    except subprocess.TimeoutExpired:
        raise Refused(f"not done in {TIMEOUT_S} s") from None
    if done.returncode:
        raise Refused(done.stderr.strip().partition("\n")[0] or f"status {done.returncode}")
    return done


def seconds(command: Command, budget_s: float = 0.5) -> float:
    """The median wall time of the whole process, over as many runs as fit in the budget."""
    times: list[float] = []
    while sum(times) < budget_s and len(times) < 31:
        began = time.perf_counter()
        run(command)
        times.append(time.perf_counter() - began)
    return median(times)


def with_peak(command: Command) -> tuple[str, float]:
    """The command's standard error and its peak memory in MB. GNU time starts it, so that ours does not count."""
    *lines, peak_kb = run(["time", "--quiet", "--format=%M", *command]).stderr.splitlines()
    return "\n".join(lines), int(peak_kb) / 1000


def compile_with_sluice(kernel: Path, design: Path, flags: Command = ()) -> Row:
    command: Command = [SLUICE, "compile", kernel, "--quiet", "-o", design, *flags]
    return {"peak_mb": with_peak(command)[1], "compile_ms": seconds(command) * 1000}


def compile_with_circt(kernel: Path, design: Path) -> Row:
    """The time is that of CIRCT's passes alone, without starting Python and loading the library."""
    log, peak_mb = with_peak([sys.executable, TOOLS / "circt_flow.py", kernel, "-o", design])
    return {"peak_mb": peak_mb, "compile_ms": float(re.findall(r"compile_s=([\d.]+)", log)[-1]) * 1000}


def cached(inputs: list[Path], kind: str, measure: Callable[[], Row]) -> Row:
    """What `measure` gives, remembered by the text of its inputs."""
    digest = hashlib.sha256(kind.encode() + b"".join(path.read_bytes() for path in inputs))
    entry = CACHE / digest.hexdigest()
    if not entry.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        entry.write_text(json.dumps(measure()))
    return dict(json.loads(entry.read_text()))


def cycles(design: Path, case: Path) -> Row:
    """The cycles that the independent Verilator bench counts, or why the circuit is wrong."""

    def measure() -> Row:
        try:
            return {"cycles": judge(design, case)}
        except Failure as why:
            return {"fail": str(why)}

    data = [case / "input.json", case / "expected.json", TOOLS / "judge.py", TOOLS / "judge_bench.h"]
    return cached([design, *data], "cycles", measure)


def area(design: Path, top: str, timed: bool) -> Row:
    """LUTs, registers and DSPs from Yosys and, if `timed`, the period from nextpnr."""
    try:
        return cached([design, TOOLS / "cost.py"], f"cost {timed}", lambda: cost(design, top, timed))
    except subprocess.CalledProcessError as error:
        return {"unmeasured": f"{error.cmd[0]} failed"}
