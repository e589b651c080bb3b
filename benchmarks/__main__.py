"""Runs the named benchmarks, or all of them, each in a process of its own."""

import subprocess
import sys
from pathlib import Path

directory = Path(__file__).parent
paths = sorted(directory.glob("[a-z]*.py"))
topics = [path.stem for path in paths if "\ndef main(" in path.read_text("utf-8")]
if unknown := set(sys.argv[1:]) - set(topics):
    sys.exit(f"Unknown benchmark {', '.join(unknown)}. Choose from {', '.join(topics)}.")
for topic in sys.argv[1:] or topics:
    print(f"\n## {topic}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{topic}"], cwd=directory.parent, check=True)
