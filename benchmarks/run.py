"""Run the benchmarks, each area in a process of its own, and print what they measure.

    python benchmarks/run.py [AREA ...] [--only KIND] [--script appendix_b.py] [--rows PATTERN]

--script is the path of the main paper's Appendix B script. Without it, the ratios against that
script are skipped. --rows picks rows of the area `features`, such as "boundary.*sweep".

The exit code is 1 if a target is missed, unless limits.py states a limit for it and that is kept.
Run it on an idle machine.
"""

import argparse
import importlib
import multiprocessing
import operator
import re
import statistics
import sys
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from adamphase.jit import interpreter
from harness import Figure, Ratio, Row, Skipped, Timing
from limits import LIMITS

KINDS = ("ratios", "timings", "figures", "rows")
WORST_FACTOR = 5
LABEL_WIDTH = 30
LIMIT, MISSED = "LIMIT", "MISSED"


def areas():
    defines_one = re.compile(rf"^def ({'|'.join(KINDS)})\(", re.MULTILINE)
    paths = sorted(Path(__file__).parent.glob("*.py"))
    return [path.stem for path in paths if defines_one.search(path.read_text())]


def measure(area, kind, options):
    function = getattr(importlib.import_module(area), kind, None)
    if function is None:
        return []
    arguments = {"ratios": [options.script], "rows": [options.rows]}.get(kind, [])
    with interpreter.allowed(False):  # or a small first call would warm nothing up
        return list(function(*arguments))


def seconds(value):
    scale, unit = next(
        ((s, u) for s, u in ((1, "s"), (1e-3, "ms"), (1e-6, "us")) if value >= s), (1e-9, "ns")
    )
    return f"{value / scale:.3g} {unit}"


def lines(results):
    """A line for each result, with its standing: "", LIMIT or MISSED."""
    costs = defaultdict(list)
    for timing in (result for result in results if isinstance(result, Timing)):
        costs[timing.feature, timing.interface, timing.unit].append(timing.per_unit)
    for position, result in enumerate(results):
        match result:
            case Ratio(work, baseline, baseline_seconds, own_seconds, target):
                text = (
                    f"{seconds(own_seconds)} against {seconds(baseline_seconds)} "
                    f"({baseline}) = {result.value:,.2f}x"
                )
                yield judged(work, text, result.value, target, operator.ge)
            case Figure(name, value, unit, least, most):
                bounds = [
                    (word, b) for word, b in (("least", least), ("most", most)) if b is not None
                ]
                is_met = (least is None or value >= least) and (most is None or value <= most)
                yield (
                    f"{name}: {value:,.4g} {unit}" + "".join(f", at {w} {b:,g}" for w, b in bounds),
                    "" if is_met else MISSED,
                )
            case Timing(feature, interface, case, _, _, unit):
                factor = result.per_unit / statistics.median(costs[feature, interface, unit])
                text = f"{seconds(result.per_unit)} a {unit}, {factor:.1f}x the median"
                name = f"{feature}, {interface}, {case}"
                yield judged(name, text, factor, WORST_FACTOR, operator.le)
            case Row(label, times):
                if not position:
                    yield " " * LABEL_WIDTH + "".join(f"{name:>13}" for name in times), ""
                cells = "".join(f"{value:>11.2f} s" for value in times.values())
                yield f"{label:{LABEL_WIDTH}}{cells}", ""
            case Skipped(work, reason):
                yield f"{work}: skipped, as {reason}", ""


def judged(name, text, value, target, is_within):
    line = f"{name}: {text}, target {target:,g}x"
    if is_within(value, target):
        return line, ""
    if not (limit := LIMITS.get(name)):
        return line, MISSED
    line += f", held to {limit.bound:g}x because {limit.cause}"
    return line, LIMIT if is_within(value, limit.bound) else MISSED


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"any of {', '.join(areas())}")
    parser.add_argument("--only", choices=KINDS)
    parser.add_argument("--script", type=lambda path: Path(path).resolve(strict=True))
    parser.add_argument("--rows", default="", metavar="PATTERN", type=re.compile)
    options = parser.parse_args()
    if unknown := set(options.areas) - set(areas()):
        parser.error(f"unknown area {unknown.pop()}; choose from {', '.join(areas())}")
    counts = Counter()
    for area in options.areas or areas():
        print(f"\n## {area}", flush=True)
        for kind in [options.only] if options.only else KINDS:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                results = pool.submit(measure, area, kind, options).result()
            for line, standing in lines(results):
                print(f"{standing} {line}" if standing else line, flush=True)
                counts[standing] += 1
    print(f"\n{counts[MISSED]} targets missed, {counts[LIMIT]} within their stated limits")
    return 1 if counts[MISSED] else 0


if __name__ == "__main__":
    sys.exit(main())
