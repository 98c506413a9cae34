import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from tests.support import run_command, train_table, write_columns, write_file
from treecli.evaluation.accumulators import ScoreHistogram

REPORT_COMMAND = "report --actual y --predicted guess"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(8))
def test_metrics_match_scikit_learn_and_scipy(seed):
    rng, classes = np.random.default_rng(seed), list("abcde")[: 2 + seed % 4]
    probabilities = (rng.multinomial(20, rng.dirichlet(np.ones(len(classes)), 300))) / 20
    actual = np.array([rng.choice(classes, p=row) for row in probabilities])
    predicted = np.array(classes)[probabilities.argmax(1)]
    columns = {"y": actual, "guess": predicted} | {
        f"p_{c}": probabilities[:, index] for index, c in enumerate(classes)
    }
    report = run_command(f"{REPORT_COMMAND} --json", write_columns(columns)).json
    assert report["confusion"]["counts"] == metrics.confusion_matrix(actual, predicted).T.tolist()
    expected = {
        "accuracy": metrics.accuracy_score(actual, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(actual, predicted),
        "kappa": metrics.cohen_kappa_score(actual, predicted),
        "macro_f1": metrics.f1_score(actual, predicted, average="macro"),
        "brier": metrics.brier_score_loss(
            actual, probabilities, labels=classes, scale_by_half=False
        ),
        "roc_auc": metrics.roc_auc_score(
            actual, probabilities if len(classes) > 2 else probabilities[:, 1], multi_class="ovr"
        ),
    }
    assert {key: report[key] for key in expected} == pytest.approx(expected)
    wilson = binomtest(int((actual == predicted).sum()), 300).proportion_ci(method="wilson")
    assert report["accuracy_interval"] == pytest.approx([wilson.low, wilson.high])
    for class_name, *expected_metrics in zip(
        classes, *metrics.precision_recall_fscore_support(actual, predicted), strict=True
    ):
        assert [
            report["per_class"][class_name][key] for key in ("precision", "recall", "f1", "rows")
        ] == pytest.approx(expected_metrics)


def test_majority_class_predictor_is_reported():
    table = write_columns({"y": "A" * 10_000 + "B" * 100, "guess": "A" * 10_100})
    report = run_command(f"{REPORT_COMMAND} {table} --json").json
    assert report["accuracy"] == report["baseline"]["accuracy"] == pytest.approx(0.9901, abs=5e-5)
    assert (
        report["per_class"]["B"]["recall"],
        report["per_class"]["B"]["precision"],
        report["kappa"],
    ) == (0, None, 0)
    output = run_command(REPORT_COMMAND, table).stdout
    assert 'no better than always predicting "A"' in output
    assert '"B" has a recall of 0' in output


def test_spelling_variants_match_and_missing_prediction_is_incorrect():
    report = run_command(
        f"{REPORT_COMMAND} --json", write_file("y,guess / 1,1.0 / 0,0.0 / Sí,sí / 1, / ,1")
    ).json
    assert (report["classes"], report["rows"], report["accuracy"]) == (["0", "1", "Sí"], 4, 0.75)
    assert report["confusion"]["unpredicted"] == [0, 1, 0]


def test_zero_padded_codes_are_distinct_classes():
    assert (
        run_command(
            f"{REPORT_COMMAND} --json", write_file("y,guess / 01,1 / 1,01 / 1,1 / 01,01")
        ).json["accuracy"]
        == 0.5
    )


def test_report_states_prediction_source_and_warns_on_training_data():
    train_table("golf.csv")
    assert "optimistic" in run_command("report").stdout
    assert "The model tree.json" in run_command("report golf.csv").stdout
    run_command("predict golf.csv -o scored.csv")
    assert (
        'The column "prediction", compared with "Jugar"' in run_command("report scored.csv").stdout
    )
    assert "optimistic" not in run_command("report scored.csv -m tree.json").stdout


def test_auc_is_accurate_above_histogram_capacity():
    rng, histogram = np.random.default_rng(0), ScoreHistogram(max_scores=2000)
    probabilities = rng.random(50_000)
    is_positive = (rng.random(50_000) < probabilities).astype(float)
    for indices in np.split(np.arange(50_000), 25):
        histogram.add_scores(probabilities[indices], is_positive[indices], 1 - is_positive[indices])
    assert len(histogram.merge_chunks()[0]) <= 2000
    assert histogram.compute_auc() == pytest.approx(
        metrics.roc_auc_score(is_positive, probabilities), abs=1e-4
    )


def test_case_variants_of_repeated_letters_are_distinct_classes():
    table = write_file("y,guess / AA,aa / Aa,aa / aa,AA / BB,BB")
    assert run_command(f"{REPORT_COMMAND} --json", table).json["accuracy"] == 0.25


def test_report_lists_merged_spellings():
    notes = run_command(
        f"{REPORT_COMMAND} --json", write_file("y,guess / Sol,sol / Sol,SOL / nube,nube")
    ).json["notes"]
    assert notes == ['Merged spellings in "y": "SOL" → "Sol", "sol" → "Sol".']


def test_report_treats_missing_markers_as_missing():
    report = run_command(
        f"{REPORT_COMMAND} --json", write_file("y,guess / 1,1 / 0,0 / ?,1 / NA,0 / 1,#N/A")
    ).json
    assert (report["classes"], report["rows"]) == (["0", "1"], 3)
    assert report["confusion"]["unpredicted"] == [0, 1]
