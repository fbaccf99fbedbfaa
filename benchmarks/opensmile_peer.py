"""The same experiment with standard tools: openSMILE's eGeMAPS on every core, then scikit-learn."""

import os
import sys
from pathlib import Path

import opensmile
import pandas as pd
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

if __name__ == "__main__":
    corpus_directory = Path(sys.argv[1])
    clips = pd.read_csv(corpus_directory / "labels.csv")
    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, num_workers=os.cpu_count())
    features = smile.process_files([str(corpus_directory / file) for file in clips.file])
    model = make_pipeline(StandardScaler(), SVC(C=3, class_weight="balanced"))
    predictions = cross_val_predict(model, features, clips.emotion, groups=clips.speaker, cv=GroupKFold(5))
    print(100 * balanced_accuracy_score(clips.emotion, predictions))
