"""Runs every benchmark, prints a table of the figures beside their targets, and can write them as JSON."""
import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

BUILD = Path(os.environ.get("RDMASCOPE_BUILD", Path(__file__).resolve().parents[1] / "build"))

AT_MOST = {
    "extend_vs_memcpy": 1.5,
    "extend_vs_scalar": 0.25,
    "pma_view_vs_scalar": 0.5,
    "latency_vs_best_rte_ring": 0.7,
    "latency_vs_iceoryx": 0.2,
    "latency_vs_cache_line": 2.0,
    "paced_publish_8_readers_vs_none": 1.5,
    "tick_vs_bare": 1.7,
    "sysfs_vs_pread": 1.05,
    "sysfs_vs_node_exporter": 0.1,
    "scale_10x": 1.3,
    "idle_256_core_share": 0.1,
    "deadlines_1us_points_below_spin": 2.0,
    "shortest_period_4_ns": 150,
    "shortest_period_42_ns": 250,
    "cpu_10ms_vs_bare": 1.5,
    "startup_ms": 500,
    "memory_beside_rings_mib": 64,
    "netlink_vs_bare": 1.2,
    "devx_vs_bare": 1.2,
    "connectx_period_vs_read": 5.5,
    "connectx_fwctl_period_vs_read": 5.5,
    "connectx_fwctl_pause_vs_cnp_period": 1.0,
    "mad_sweep_vs_serial": 0.5,
    "analyze_vs_duckdb": 1.0,
    "analyze_scale_10x": 1.2,
    "analyze_peak_mib": 256,
}
AT_LEAST = {"record_frames_kept": 1.0, "connectx_fast_commands": 0.75, "connectx_fwctl_fast_commands": 0.75}

# What Google Benchmark says of every run, as opposed to our figures.
ITS_OWN = {"family_index", "per_family_instance_index", "repetitions", "repetition_index", "threads", "iterations",
           "real_time", "cpu_time", "error_occurred"}

Figures = dict[str, float]


def run(program: Path) -> tuple[Figures, list[str]]:
    """A program's figures, and what went wrong in it."""
    result = subprocess.run([program, "--benchmark_format=json"], stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        return {}, [f"{program.name} ended with status {result.returncode}"]
    figures: Figures = {}
    errors = []
    for benchmark in json.loads(result.stdout)["benchmarks"]:
        if benchmark.get("error_occurred"):
            errors.append(f"{benchmark['name']}: {benchmark['error_message']}")
            continue
        figures |= {key: value for key, value in benchmark.items()
                    if isinstance(value, (int, float)) and key not in ITS_OWN}
    return figures, errors


def over_runs(runs: list[Figures]) -> Figures:
    """Each figure's median, with its range as KEY.low and KEY.high. Of one run, that is its rounds' quartiles."""
    figures: Figures = {}
    for key in {key: None for one in runs for key in one}:
        values = [one[key] for one in runs if key in one]
        figures[key] = statistics.median_high(values)
        spread = values if len(runs) > 1 else [runs[0][part] for part in (f"{key}.q1", f"{key}.q3") if part in runs[0]]
        if spread:
            figures |= {f"{key}.low": min(spread), f"{key}.high": max(spread)}
    return figures


def verdict(key: str, value: float) -> str:
    if key in AT_MOST:
        return f"at most {AT_MOST[key]:g}" + ("" if value <= AT_MOST[key] else ": MISSED")
    if key in AT_LEAST:
        return f"at least {AT_LEAST[key]:g}" + ("" if value >= AT_LEAST[key] else ": MISSED")
    return ""


def table(figures: Figures, spread: str) -> str:
    def detail(key: str, *parts: str, between: str = "") -> str:
        return between.join(f"{figures[name]:.4g}" for part in parts if (name := f"{key}.{part}") in figures)

    rows = [("key", "median", spread, "ours", "baseline", "target")]
    rows += [(key, f"{value:.3g}", detail(key, "low", "high", between=" to "), detail(key, "ours"),
              detail(key, "baseline"), verdict(key, value)) for key, value in figures.items() if "." not in key]
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def main() -> int:
    programs = {path.name.removeprefix("bench_"): path
                for path in sorted((BUILD / "bench").glob("bench_*")) if path.is_file()}
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help="only these: " + ", ".join(programs))
    parser.add_argument("--json", type=argparse.FileType("w"), metavar="FILE", help="write one object of the figures")
    parser.add_argument("--runs", type=int, choices=range(1, 100), default=1, metavar="N",
                        help="give the median and range of so many runs")
    parser.add_argument("--brief", action="store_true", help="only check that they work; the figures mean nothing")
    arguments = parser.parse_args()
    if unknown := set(arguments.areas) - set(programs):
        parser.error(f"no such area: {', '.join(sorted(unknown))}; the areas are {', '.join(programs)}")
    if arguments.brief:
        os.environ["RDMASCOPE_BENCH_BRIEF"] = "1"

    runs: list[Figures] = [{} for _ in range(arguments.runs)]
    errors: list[str] = []
    for one in runs:  # Each area's runs lie minutes apart, since the machine's speed drifts.
        for area in arguments.areas or programs:
            print(f"running {area}", file=sys.stderr)
            own_figures, own_errors = run(programs[area])
            one |= own_figures
            errors += own_errors

    figures = over_runs(runs)
    print(table(figures, "range" if len(runs) > 1 else "quartiles"))
    if arguments.json:
        print(json.dumps({key: value for key, value in figures.items() if "." not in key}, indent=2),
              file=arguments.json)
    for error in errors:
        print(f"failed: {error}", file=sys.stderr)
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
