"""Plot DET curves of Earmark and the paper's systems. As a program, score an ASVspoof protocol."""

import argparse
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from scipy.stats import norm
from sklearn.metrics import det_curve
from tqdm import tqdm

from benchmarks.report import Figure
from ser.array_types import Float32Array
from ser.audio.decode import decode
from ser.corpora.sources import iter_audio_paths
from ser.errors import NoSpeechError
from ser.experiments.cepstral_gmm import FRONT_ENDS, MixturePair
from ser.experiments.scores import compute_equal_error_rate
from ser.workflows.analysis.analyze import analyze
from training.processes import map_in_processes

_TICKS = np.array([1, 2, 5, 10, 20, 40, 60])
_IS_SPOOF_BY_LABEL = {"spoof": True, "bonafide": False, "genuine": False}


def _extract_features(name: str, speech: np.ndarray) -> np.ndarray:
    return FRONT_ENDS[name](speech.astype(np.float32)).astype(np.float16)


def score_paper_systems(
    speech: Sequence[Float32Array], spoofed: np.ndarray, splits: list[tuple[np.ndarray, np.ndarray]]
) -> dict[str, np.ndarray]:
    """Return each front end's scores on the test rows of `splits`, and their sum.

    Scores are divided by the standard deviation of the training rows' scores.
    """
    scores = {name: np.zeros(len(speech)) for name in FRONT_ENDS}
    for name, values in scores.items():
        frames = np.fromiter(map_in_processes(partial(_extract_features, name), speech, name), object)
        for train, test in splits:
            model = MixturePair().fit(frames[train], spoofed[train])
            values[test] = (
                model.decision_function(frames[test]) / model.decision_function(frames[train][::10]).std()
            )
    return {f"{name} + GMM": values for name, values in scores.items()} | {
        "the four GMMs fused": sum(scores.values())
    }


def write_curves(scores: Mapping[str, np.ndarray], spoofed: np.ndarray, path: Path) -> None:
    axis = {"tickvals": norm.ppf(_TICKS / 100), "ticktext": _TICKS, "range": norm.ppf([0.005, 0.7])}
    titles = {
        "xaxis": axis | {"title": "Natural clips called synthetic (%)"},
        "yaxis": axis | {"title": "Spoofs missed (%)"},
    }
    figure = go.Figure(
        layout=titles | {"template": "plotly_white", "width": 860, "height": 560, "margin": {"t": 20}}
    )
    for name, values in scores.items():
        false_positive_rates, false_negative_rates, _ = det_curve(spoofed, values)
        line = {"dash": "dot" if "GMM" in name else "solid", "width": 4 if name == "Earmark" else 2}
        figure.add_scatter(
            x=norm.ppf(false_positive_rates),
            y=norm.ppf(false_negative_rates),
            name=f"{name}: {compute_equal_error_rate(spoofed, values):.1f} %",
            line=line,
        )
    figure.write_html(path)
    print(f"  DET curves: {path}")


def read_protocol(protocol: Path, audio_directory: Path) -> pd.DataFrame:
    """Return a table with `path` and `spoofed` for each line of `protocol`.

    ASVspoof editions order their columns differently, so fields are matched by value.
    """
    files = {path.stem: path for path in iter_audio_paths([audio_directory])}
    rows = []
    for line_number, line in enumerate(protocol.read_text(encoding="utf-8-sig").splitlines(), 1):
        words = line.split()
        paths = [files[Path(word).stem] for word in words if Path(word).stem in files]
        labels = [_IS_SPOOF_BY_LABEL[word.lower()] for word in words if word.lower() in _IS_SPOOF_BY_LABEL]
        if words and not (paths and labels):
            raise SystemExit(
                f"{protocol}, line {line_number}, needs a file that is in {audio_directory}, "
                f"and one of {', '.join(_IS_SPOOF_BY_LABEL)}."
            )
        rows += zip(paths[:1], labels[:1], strict=True)
    return pd.DataFrame(rows, columns=["path", "spoofed"])


def _compute_spoof_score(path: Path) -> float:
    try:
        spoof = analyze(path)[0].spoof
    except NoSpeechError:
        return 0.5
    return max(spoof.score, spoof.replay_score)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.det", description=__doc__)
    parser.add_argument("protocol", type=Path)
    parser.add_argument("audio", type=Path, help="the directory of the protocol's audio")
    parser.add_argument(
        "--train", nargs=2, type=Path, metavar=("PROTOCOL", "AUDIO"), help="also fit the paper's GMMs"
    )
    parser.add_argument("--curves", type=Path, default=Path("det.html"))
    options = parser.parse_args(arguments)
    test = read_protocol(options.protocol, options.audio)
    scores = {"Earmark": np.array([_compute_spoof_score(path) for path in tqdm(test.path)])}
    if options.train:
        all_rows = pd.concat([test, read_protocol(*options.train)])
        test_mask = np.arange(len(all_rows)) < len(test)
        systems = score_paper_systems(
            [decode(path).channels[0] for path in all_rows.path],
            all_rows.spoofed.to_numpy(),
            [(~test_mask, test_mask)],
        )
        scores |= {name: values[test_mask] for name, values in systems.items()}
    for name, values in scores.items():
        print(Figure(f"EER, {name}", compute_equal_error_rate(test.spoofed, values), "%"))
    write_curves(scores, test.spoofed.to_numpy(), options.curves)


if __name__ == "__main__":
    main()
