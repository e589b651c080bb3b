"""Time and memory of the paper's experiments, from an empty log to the report."""

import tempfile

from benchmarks.harness import measure_command, print_table


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        usage = measure_command("reproduce", "--out", directory, "--only=paper", "--jobs=1")
    print_table("reproduce --only paper", [{"Seconds": usage.seconds, "Peak MB": usage.megabytes}])


if __name__ == "__main__":
    main()
