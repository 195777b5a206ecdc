"""The classifiers, their cross-validation and their metrics."""

import numpy as np
import pytest
from scipy import stats
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import precision_recall_fscore_support

from foodqc.errors import FoodQCError
from foodqc.io.files import File
from foodqc.learn.container import decode_container, encode_container
from foodqc.learn.contracts import Task
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.estimators.classification.auto import convert_boosted_trees
from foodqc.learn.evaluation.classification import (
    compare_fold_scores,
    compute_classification_metrics,
    compute_confusion_matrix,
)
from foodqc.learn.evaluation.schemas import EvaluationGrade
from foodqc.learn.registry import create_classifier, get_methods
from foodqc.learn.tasks.classification.training import train_classifier
from foodqc.regions.shapes import create_ellipse, create_polygon
from foodqc.runtime import pretrained
from tests.factories import create_noise_png

IMAGE_LABELS = ["cell", "space"] * 3 + [""]


def create_regions(image_count):
    """Return inputs and labels. Each image has round cells, triangular spaces and one unclassified region."""
    rng = np.random.default_rng(0)
    inputs = []
    for image_index in range(image_count):
        file = File.from_bytes(f"{image_index}.png", create_noise_png(image_index, (60, 300)))
        for region_index, label in enumerate(IMAGE_LABELS):
            x = 25 + 40 * region_index
            radius = rng.uniform(12, 18)
            if label == "space":
                shape = create_polygon([x - radius, 40, x + radius, 40, x, 40 - radius])
            else:
                shape = create_ellipse(x, 30, radius, radius * 0.9)
            inputs.append(ModelInput(file, f"sample {image_index}", shape))
    return inputs, IMAGE_LABELS * image_count


@pytest.fixture(scope="module", params=get_methods(Task.CLASSIFICATION))
def fitted_classifier(request):
    """Return each classifier, fitted to four images, the regions of a fifth, and their predicted probabilities."""
    inputs, labels = create_regions(5)
    split_index = 4 * len(IMAGE_LABELS)
    method = create_classifier(request.param, {"weights": "random"} if request.param == "alexnet" else {})
    method.fit(inputs[:split_index], labels[:split_index], RunContext())
    return method, inputs[split_index:], method.predict_probabilities(inputs[split_index:], RunContext())


@pytest.fixture(scope="module")
def training_result():
    return train_classifier(create_classifier("rbnn"), *create_regions(10), RunContext())


def test_classifier_probabilities_sum_to_one(fitted_classifier):
    _, _, probabilities = fitted_classifier
    assert probabilities.sum(axis=1) == pytest.approx(1)


def test_classifier_on_unseen_image_predicts_true_labels(fitted_classifier):
    method, _, probabilities = fitted_classifier
    predicted_labels = [method.classes_[index] for index in probabilities.argmax(axis=1)]
    assert predicted_labels[:-1] == IMAGE_LABELS[:-1]


def test_classifier_after_serialization_predicts_same_probabilities(fitted_classifier):
    method, inputs, probabilities = fitted_classifier
    restored = decode_container(encode_container(method))
    assert restored.predict_probabilities(inputs, RunContext()) == pytest.approx(probabilities)


def test_alexnet_without_pretrained_weights_raises(monkeypatch):
    def fail_download(*args, **kwargs):
        raise OSError

    monkeypatch.setattr("torch.hub.load_state_dict_from_url", fail_download)
    with pytest.raises(pretrained.WeightsUnavailable):
        create_classifier("alexnet").fit(*create_regions(1), RunContext())


def test_training_assigns_each_sample_to_one_fold(training_result):
    folds_by_sample = training_result.folds.reshape(10, len(IMAGE_LABELS))
    assert (np.ptp(folds_by_sample, axis=1) == 0).all()


def test_training_counts_each_labelled_region_once_in_confusion_matrix(training_result):
    assert training_result.evaluation.confusion == [[30, 0], [0, 30]]


def test_training_reports_f1_for_each_fold_of_each_repeat(training_result):
    assert len(training_result.evaluation.fold_f1) == 15


def test_training_with_shuffled_labels_is_graded_weak():
    inputs, labels = create_regions(10)
    shuffled_labels = np.random.default_rng(0).permutation(labels).tolist()
    evaluation = train_classifier(create_classifier("rbnn"), inputs, shuffled_labels, RunContext()).evaluation
    assert evaluation.grade is EvaluationGrade.WEAK
    assert "Weak" in evaluation.verdict


def test_training_with_two_samples_raises():
    with pytest.raises(FoodQCError, match="at least 3 samples"):
        train_classifier(create_classifier("rbnn"), *create_regions(2), RunContext())


def test_converted_boosted_trees_match_scikit_learn():
    rows = np.random.default_rng(0).normal(size=(300, 4)).astype(np.float32)
    booster = HistGradientBoostingClassifier(max_iter=10).fit(rows, rows[:, 0] * rows[:, 1] > 0)
    assert convert_boosted_trees(booster).predict(rows) == pytest.approx(booster.decision_function(rows))


@pytest.mark.parametrize("classes", [["a", "b", "c"], ["a", "absent", "b", "c"]])
def test_metrics_from_confusion_matrix_match_macro_average_of_present_classes(classes):
    true_labels, predicted_labels = np.random.default_rng(0).choice(["a", "b", "c"], (2, 90))
    metrics = compute_classification_metrics(compute_confusion_matrix(true_labels, predicted_labels, classes), classes)
    expected = precision_recall_fscore_support(true_labels, predicted_labels, average="macro")[:3]
    assert (metrics.precision, metrics.recall, metrics.f1) == pytest.approx(expected)


@pytest.mark.parametrize(("true_labels", "expected"), [(["", "b"], [[0, 0], [1, 0]]), (["", ""], [[0, 0], [0, 0]])])
def test_confusion_matrix_ignores_unclassified_regions(true_labels, expected):
    assert compute_confusion_matrix(np.array(true_labels), np.array(["a", "a"]), ["a", "b"]).tolist() == expected


def test_fold_comparison_corrects_paired_t_test_by_published_factor():
    first, second = np.random.default_rng(0).normal([[0.9], [0.87]], 0.02, (2, 15))
    corrected_statistic = stats.ttest_rel(first, second).statistic / np.sqrt(1 + 15 / 4)
    assert compare_fold_scores(first, second).p_value == pytest.approx(2 * stats.t.sf(corrected_statistic, 14))
