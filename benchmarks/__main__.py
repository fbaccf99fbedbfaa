"""Print each figure of the selected topics, and exit with status 1 if a floor is missed."""

import argparse
from importlib import import_module
from pathlib import Path

TOPICS = (
    "speed", "emotion", "conditions", "spoof", "disguise", "speakers", "calls", "live", "studies", "annotation",
    "retraining", "features", "experiments", "load", "transcripts", "cases", "audit", "interfaces",
)  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--shared", type=Path, required=True, help="the directory with corpora/ and acoustics/"
    )
    parser.add_argument("--only", choices=TOPICS)
    arguments = parser.parse_args()
    missed = []
    for topic in [arguments.only] if arguments.only else TOPICS:
        print(f"\n{topic}", flush=True)
        for figure in import_module(f"benchmarks.{topic}").run(arguments.shared):
            print(f"  {figure}", flush=True)
            if figure.missed:
                missed.append(figure.name)
    if missed:
        raise SystemExit(f"Floors missed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
