"""Print the table of latency, area and period of the float operators, as docs/floats.md has it.

Each operator is compiled alone, as a function of scalars. Those that iterate there are also compiled in a loop over
arrays with one port, where they take new operands every cycle; those figures include the loop.
"""

import argparse
import json
import tempfile
from pathlib import Path

from measure import SLUICE, area, run

TRIPS = 64
BINARY = ["arith.addf", "arith.mulf", "arith.divf", "arith.remf", "arith.maximumf", "math.powf"]
UNARY = ["sqrt", "rsqrt", "floor", "roundeven", "exp", "exp2", "log", "log2", "tanh", "erf", "sin"]
ITERATIVE = ["divf", "sqrt", "rsqrt"]
Operator = tuple[str, list[str], str]  # its text, the types of %a, %b and %c, and that of its result


def operators(ty: str) -> dict[str, Operator]:
    table: list[Operator] = [(f"{name} %a, %b : {ty}", [ty, ty], ty) for name in BINARY]
    table += [(f"math.fma %a, %b, %c : {ty}", [ty] * 3, ty), (f"arith.cmpf olt, %a, %b : {ty}", [ty, ty], "i1")]
    table += [(f"arith.sitofp %a : i32 to {ty}", ["i32"], ty), (f"arith.fptosi %a : {ty} to i32", [ty], "i32")]
    table += [(f"math.{name} %a : {ty}", [ty], ty) for name in UNARY]
    return {operator[0].split()[0].partition(".")[2]: operator for operator in table}


def alone(operator: Operator) -> str:
    text, operands, result = operator
    arguments = ", ".join(f"%{name}: {ty}" for name, ty in zip("abc", operands, strict=False))
    return f"func.func @f({arguments}) -> {result} {{\n%r = {text}\nreturn %r : {result}\n}}"


def in_loop(operator: Operator) -> str:
    text, operands, result = operator
    arrays = {name: f"memref<{TRIPS}x{ty}>" for name, ty in [*zip("abc", operands, strict=False), ("r", result)]}
    arguments = ", ".join(f"%{name}s: {ty}" for name, ty in arrays.items())
    loads = [f"%{name} = affine.load %{name}s[%i] : {ty}" for name, ty in arrays.items() if name != "r"]
    body = [*loads, f"%r = {text}", f"affine.store %r, %rs[%i] : {arrays['r']}"]
    return "\n".join([f"func.func @f({arguments}) {{ affine.for %i = 0 to {TRIPS} {{", *body, "} return }"])


def figures(kernel: str, config: str, overhead: int, timed: bool) -> list[object]:
    """The latency, which is the cycles of a call less `overhead`; then LUTs, DSPs and the period."""
    with tempfile.TemporaryDirectory() as scratch:
        source, settings, design = (Path(scratch) / name for name in ("f.mlir", "f.yaml", "f.sv"))
        source.write_text(kernel)
        settings.write_text(config)
        cycles = json.loads(run([SLUICE, "sim", source, "--config", settings, "--json"]).stdout)["cycles"]
        run([SLUICE, "compile", source, "--config", settings, "-o", design])
        cost = area(design, "f", timed)
    return [cycles - overhead, *(cost.get(key, "") for key in ("luts", "dsps", "period_ns"))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the operators to measure, such as addf; all by default")
    parser.add_argument("--type", default="f32", choices=["f16", "bf16", "f32", "f64"])
    parser.add_argument("--area-only", action="store_true", help="skip place and route")
    options = parser.parse_args()
    print(f"| {options.type} | cycles | LUTs | DSPs | period (ns) |\n|---|--:|--:|--:|--:|")
    for name, operator in operators(options.type).items():
        if options.names and name not in options.names:
            continue
        # A loop adds a cycle for each trip after the first, and two for its memories.
        forms = [(f"`{name}`", alone(operator), "{}", 0)]
        if name in ITERATIVE:
            ports = {f"{array}s": {"ports": 1} for array in "abc"[: len(operator[1])] + "r"}
            forms.append((f"`{name}` in a loop", in_loop(operator), json.dumps({"memories": ports}), TRIPS + 1))
        for label, kernel, config, overhead in forms:
            cells = [label, *figures(kernel, config, overhead, not options.area_only)]
            print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
