"""One job by another library, as a process to be timed: python peers.py JOB DATA [FRESH].

With FRESH, a learner also prints its leaves and its accuracy or R² on that table, untimed.
This file runs on Python 3.14 too, for YDF, so each job imports its own library.
"""

import json
import pickle
import sys
from collections.abc import Callable
from pathlib import Path

import pandas as pd

type Fitted = tuple[Callable[[], int], Callable[[pd.DataFrame], object]]


def read_table(path: str) -> tuple[pd.DataFrame, pd.Series]:
    table = pd.read_csv(path, engine="pyarrow")
    return table.iloc[:, :-1], table.iloc[:, -1]


def encode_one_hot(attributes: pd.DataFrame, columns: object = None) -> pd.DataFrame:
    encoded = pd.get_dummies(attributes)
    return encoded if columns is None else encoded.reindex(columns=columns, fill_value=False)


def fit_sklearn(attributes: pd.DataFrame, labels: pd.Series) -> Fitted:
    from sklearn.tree import DecisionTreeClassifier

    tree = DecisionTreeClassifier(random_state=0).fit(encode_one_hot(attributes), labels)

    def count_leaves() -> int:
        Path("sklearn.pickle").write_bytes(pickle.dumps(tree))  # For the predict job.
        return int(tree.get_n_leaves())

    return count_leaves, lambda new: tree.predict(encode_one_hot(new, tree.feature_names_in_))


def fit_ydf(attributes: pd.DataFrame, labels: pd.Series) -> Fitted:
    import ydf

    model = ydf.CartLearner(label=labels.name).train(
        attributes.assign(**{labels.name: labels}), verbose=0
    )
    return lambda: (model.num_nodes() + 1) // 2, model.predict_class


def fit_lightgbm(attributes: pd.DataFrame, labels: pd.Series) -> Fitted:
    # It would otherwise spend most of a second importing scikit-learn, which it does not need.
    sys.modules["sklearn"] = None
    import lightgbm

    def convert_categories(table: pd.DataFrame) -> pd.DataFrame:
        return table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))

    is_regression = labels.dtype.kind == "f"
    codes, classes = (labels, None) if is_regression else pd.factorize(labels)
    objective = "regression" if is_regression else "binary"
    options = {"objective": objective, "num_leaves": 4096, "learning_rate": 1, "verbose": -1}
    model = lightgbm.train(
        options, lightgbm.Dataset(convert_categories(attributes), codes), num_boost_round=1
    )

    def predict_rows(new: pd.DataFrame) -> object:
        scores = model.predict(convert_categories(new))
        return scores if classes is None else classes[(scores > 0.5).astype(int)]

    return lambda: model.dump_model()["tree_info"][0]["num_leaves"], predict_rows


def run_cv(path: str) -> None:
    from sklearn.model_selection import KFold, cross_val_predict
    from sklearn.tree import DecisionTreeClassifier

    attributes, labels = read_table(path)
    job_count = 2 if len(labels) > 1000 else None  # Starting workers would only slow a small table.
    folds = KFold(10, shuffle=True, random_state=0)
    predicted = cross_val_predict(
        DecisionTreeClassifier(), encode_one_hot(attributes), labels, cv=folds, n_jobs=job_count
    )
    print((predicted == labels).mean())


def run_predict(path: str) -> None:
    tree = pickle.loads(Path("sklearn.pickle").read_bytes())
    table = pd.read_csv(path, engine="pyarrow")
    table["prediction"] = tree.predict(encode_one_hot(table.iloc[:, :-1], tree.feature_names_in_))
    table.to_csv(sys.stdout, index=False)


def run_report(path: str) -> None:
    from sklearn.metrics import classification_report

    table = pd.read_csv(path, engine="pyarrow")
    print(classification_report(table.iloc[:, -2], table["prediction"]))


def main() -> None:
    job, data, *fresh = sys.argv[1:]
    if run_job := globals().get(f"run_{job}"):
        run_job(data)
        return
    count_leaves, predict = globals()[f"fit_{job}"](*read_table(data))
    for path in fresh:
        attributes, labels = read_table(path)
        predicted, actual = predict(attributes), labels.to_numpy()
        is_regression = actual.dtype.kind == "f"
        loss = (predicted - actual) ** 2 / actual.var() if is_regression else predicted != actual
        print(json.dumps({"leaves": count_leaves(), "score": 1 - float(loss.mean())}))


if __name__ == "__main__":
    main()
