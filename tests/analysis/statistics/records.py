"""Studies built from given predictions, for tests that need to know every figure exactly."""

import numpy as np

from knobwise.records import BASELINE, ConfigRecord, Level, Manifest, Outcome, StudyRecord, Truth
from knobwise.search_spaces.metrics import metric_names

CLASS_METRICS = metric_names(is_regression=False)


def truth_of(labels, folds=5, groups=None, classes=None):
    """`folds` is a number of folds, or each example's fold."""
    labels = np.asarray(labels)
    everyone = np.arange(len(labels))
    return Truth(
        classes=tuple(f"class {number}" for number in range(classes or max(labels.max() + 1, 2))),
        labels=labels,
        folds=everyone % folds if np.isscalar(folds) else np.asarray(folds),
        groups=everyone if groups is None else np.asarray(groups),
    )


def record_of(truth, *, deterministic=(), **outputs):
    """A study of one factor, `knob`, with a level for each output other than `baseline`.

    An output is (replicates, examples) labels or (replicates, examples, classes) probabilities.
    The `deterministic` configs have one replicate, planned three times.
    """
    configs, levels, outcomes = {}, [], {}
    for name, replicates in outputs.items():
        trials = []
        for replicate, output in enumerate(np.asarray(replicates)):
            trials.append([f"{name}/{replicate}/{fold}" for fold in range(truth.fold_count)])
            for fold, trial in enumerate(trials[-1]):
                part = output[truth.folds == fold]
                graded = part.ndim == 2
                predicted = part.argmax(axis=1) if graded else part
                outcomes[trial] = Outcome(predicted, part if graded else None, seconds=1.0 + fold)
        fixed = name in deterministic
        configs[name] = ConfigRecord(name, "data", "model", {}, trials * (3 if fixed else 1), fixed)
        factor = BASELINE if name == BASELINE else "knob"
        levels.append(Level.against(BASELINE, "data", {}, factor, name, name))
    manifest = Manifest("study", {}, "", "accuracy", 1.0, {"data": truth}, configs, levels)
    return StudyRecord(manifest, outcomes, {})


def wrong_on(truth, *mistakes):
    """(replicates, examples) labels of two classes, wrong on the given examples in each."""
    predicted = np.tile(truth.labels, (len(mistakes), 1))
    for row, examples in zip(predicted, mistakes, strict=True):
        row[list(examples)] ^= 1
    return predicted


def row_of(findings, level, factor=None, panel=0):
    rows = findings.panels[panel].rows
    return next(row for row in rows if row.level == level and factor in (None, row.factor))
