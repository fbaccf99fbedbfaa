"""The classifiers and reductions that an experiment can use. `estimators` builds them.

Stored runs are described from these tables, so this module imports no numerical library.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec

REDUCTIONS = {
    "none": "Keep every feature",
    "pca": "PCA, keeping 95 % of the variance",
    "select": "The best third by F-test",
}


@dataclass(frozen=True)
class OptionalDependency:
    """An optional dependency. `install_hint` completes the sentence "This method needs …"."""

    module: str
    install_hint: str


_TORCH = OptionalDependency("torch", "PyTorch. Install it with: pip install 'earmark[deep]'")
_HMMLEARN = OptionalDependency(
    "hmmlearn", "hmmlearn. With a C++ compiler at hand, install it with: pip install 'earmark[hmm]'"
)


@dataclass(frozen=True)
class Method:
    title: str
    family: str = "Classifiers"
    view_names: tuple[str, ...] = ("vector",)
    fixed_settings: Mapping[str, object] = field(
        default_factory=dict
    )  # recipe settings that the method overrides
    tasks: tuple[str, ...] = ()  # the supported tasks; empty for all
    comparison_method: str | None = None  # a method that is always run with it, for comparison
    dependency: OptionalDependency | None = None

    def supports_task(self, task: str) -> bool:
        return not self.tasks or task in self.tasks

    @property
    def missing_dependency(self) -> str | None:
        """The missing dependency and how to install it, or None if the method is available."""
        return (
            self.dependency.install_hint
            if self.dependency and find_spec(self.dependency.module) is None
            else None
        )


def _define_network_method(title: str, view_name: str = "frames") -> Method:
    return Method(title, "Networks", (view_name,), {"frames": "mel"}, dependency=_TORCH)


_PCA = {"z_scores": True, "reduction": "pca"}

METHODS: dict[str, Method] = {
    "logistic": Method("Logistic regression"),
    "perceptron": Method("Perceptron"),
    "svm": Method("SVM"),
    "knn": Method("k-nearest neighbours"),
    "bayes": Method("Naive Bayes"),
    "tree": Method("Decision tree"),
    "forest": Method("Random forest"),
    "mlp": Method("MLP"),
    "gmm": Method("A GMM per class", view_names=("frames",)),
    "hmm": Method("An HMM per class", view_names=("frames",), dependency=_HMMLEARN),
    "hmm-svm": Method("HMM + SVM", "Hybrids", ("frames",), dependency=_HMMLEARN),
    "local-global": Method(
        "HMM + SVM with global features", "Hybrids", ("vector", "frames"), dependency=_HMMLEARN
    ),
    "mlp-svm": Method("A network's features + SVM", "Hybrids"),
    "dbn-svm": Method("Deep belief network + SVM", "Hybrids"),
    "parallel": Method("Class-specific, in parallel", "Hybrids"),
    "series": Method("Class-specific, in series", "Hybrids"),
    "hierarchy": Method("Class-specific, as a hierarchy", "Hybrids"),
    "by-sex": Method(
        "Sex from pitch, then PCA + SVM",
        "Gender-driven",
        ("vector", "pitch"),
        _PCA,
        comparison_method="pca-svm",
    ),
    "pca-svm": Method("PCA + SVM, sexes together", "Gender-driven", fixed_settings=_PCA),
    "cnn": _define_network_method("CNN on spectrograms"),
    "lstm": _define_network_method("LSTM"),
    "attention": _define_network_method("CNN + BiLSTM + attention"),
    "waveform": _define_network_method("End to end on the waveform", "waveform"),
    "earmark": Method(
        "Earmark's encoder head",
        "Earmark",
        fixed_settings={"features": "encoder", "z_scores": True, "reduction": "none"},
    ),
    "teager-gmm": Method(
        "Teager energy cepstra + GMM pair", "Baselines", ("frames",), {"frames": "tecc-40"}, ("spoof",)
    ),
    "svm-per-shift": Method(
        "MFCC moments + an SVM per shift",
        "Baselines",
        fixed_settings={"features": "moments", "z_scores": True, "reduction": "none"},
        tasks=("disguise", "shift"),
    ),
}
