"""The scikit-learn pipeline of each entry in `METHODS` and `REDUCTIONS`.

A method's estimator takes a record array with a row for each clip and a field for each of its `view_names`.
"""

from collections.abc import Callable, Mapping
from operator import itemgetter

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import SelectPercentile
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from ser.experiments.baselines import EncoderHead, SvmPerDisguise
from ser.experiments.by_sex import PerSexClassifier
from ser.experiments.cepstral_gmm import MixturePair
from ser.experiments.generative import GmmPerClass
from ser.experiments.learnt_features import BeliefNetwork, HiddenLayer, build_mlp
from ser.experiments.specialists import CascadedSpecialists, HierarchicalSpecialists, ParallelSpecialists
from ser.experiments.views import FeatureView

# In a fusion, the words' squared norm is this fraction of the z-scored sound's, whatever their column counts.
_FUSED_WORD_WEIGHT = 0.5
# Alone, the words have about the squared norm of the z-scored `compact` set, which the classifiers' settings suit.
_WORDS_SQUARED_NORM = 100
REDUCTION_STEPS: dict[str, BaseEstimator | str] = {
    "none": "passthrough",
    "pca": PCA(0.95),
    "select": SelectPercentile(percentile=33),
}

# It receives the pipeline that extracts, scales and reduces the chosen features.
type EstimatorBuilder = Callable[[BaseEstimator], BaseEstimator]


def _select_field(name: str) -> BaseEstimator:
    return FunctionTransformer(itemgetter(name))


def build_feature_pipeline(
    views: Mapping[str, FeatureView], *, z_scores: bool, reduction: str
) -> BaseEstimator:
    """Return the steps from records to a classifier's input. `views` is a value of `FEATURE_VIEWS`."""
    scaler = StandardScaler() if z_scores else "passthrough"
    steps = [_select_field("vector"), SimpleImputer(keep_empty_features=True), scaler]
    if "vector" not in views:
        steps = [_build_word_pipeline(_WORDS_SQUARED_NORM)]
    elif "words" in views:
        words = _build_word_pipeline(_FUSED_WORD_WEIGHT * len(views["vector"].list_families()))
        steps = [make_union(make_pipeline(*steps), words)]
    return make_pipeline(*steps, REDUCTION_STEPS[reduction])


def _build_word_pipeline(squared_norm: float) -> BaseEstimator:
    """Weight the word counts by TF-IDF. Z-scores would let the rarest words dominate."""
    return make_pipeline(
        _select_field("words"),
        TfidfTransformer(sublinear_tf=True),
        FunctionTransformer(lambda weights: np.sqrt(squared_norm, dtype=np.float32) * weights.toarray()),
    )


def _use_vectors(*steps: BaseEstimator) -> EstimatorBuilder:
    return lambda features: make_pipeline(features, *steps)


def _use_frames(*steps: BaseEstimator) -> EstimatorBuilder:
    return lambda _: make_pipeline(_select_field("frames"), *steps)


def _use_network(architecture: str, view_name: str = "frames") -> EstimatorBuilder:
    def build_estimator(_: BaseEstimator) -> BaseEstimator:
        from ser.experiments.networks import NetworkClassifier

        return make_pipeline(_select_field(view_name), NetworkClassifier(architecture))

    return build_estimator


def _build_hmm_pipeline(*steps: BaseEstimator) -> BaseEstimator:
    from ser.experiments.hmm import HmmPerClass

    return make_pipeline(_select_field("frames"), HmmPerClass(8), *steps)


def _normalize_block(block: np.ndarray) -> np.ndarray:
    return block / np.sqrt(block.shape[1])


def _build_local_global_svm(features: BaseEstimator) -> BaseEstimator:
    """Return an SVM on HMM scores and global features, which weigh equally in its distances whatever their sizes."""
    local = _build_hmm_pipeline(StandardScaler())
    blocks = [make_pipeline(block, FunctionTransformer(_normalize_block)) for block in (local, features)]
    return make_pipeline(make_union(*blocks), _SVM)


_BALANCED = {"class_weight": "balanced"}
_SVM = SVC(C=3, **_BALANCED)

ESTIMATORS: dict[str, EstimatorBuilder] = {
    "logistic": _use_vectors(LogisticRegression(alpha=10, max_iter=300, **_BALANCED)),
    "perceptron": _use_vectors(Perceptron(**_BALANCED)),
    "svm": _use_vectors(_SVM),
    "knn": _use_vectors(KNeighborsClassifier(7, weights="distance")),
    "bayes": _use_vectors(GaussianNB()),
    "tree": _use_vectors(DecisionTreeClassifier(min_samples_leaf=3, **_BALANCED)),
    "forest": _use_vectors(RandomForestClassifier(150, **_BALANCED)),
    "mlp": _use_vectors(build_mlp()),
    "gmm": _use_frames(GmmPerClass(32)),
    "hmm": lambda _: _build_hmm_pipeline(),
    "hmm-svm": lambda _: _build_hmm_pipeline(StandardScaler(), _SVM),
    "local-global": _build_local_global_svm,
    "mlp-svm": _use_vectors(HiddenLayer(), _SVM),
    "dbn-svm": _use_vectors(BeliefNetwork(), _SVM),
    "parallel": _use_vectors(ParallelSpecialists()),
    "series": _use_vectors(CascadedSpecialists()),
    "hierarchy": _use_vectors(HierarchicalSpecialists()),
    "by-sex": lambda features: PerSexClassifier(make_pipeline(features, _SVM)),
    "pca-svm": _use_vectors(_SVM),
    "cnn": _use_network("cnn"),
    "lstm": _use_network("lstm"),
    "attention": _use_network("attention"),
    "waveform": _use_network("waveform", "waveform"),
    "earmark": _use_vectors(EncoderHead()),
    "teager-gmm": _use_frames(MixturePair()),
    "svm-per-shift": lambda _: SvmPerDisguise(),
}
