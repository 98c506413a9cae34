"""The library changes no process-wide state, prints nothing, and works from threads."""

import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import treecli
from tests.support import make_noisy_columns, run_command, run_shell, write_columns


def run_script(source):
    Path("script.py").write_text(textwrap.dedent(source), encoding="utf-8")
    return run_shell("python script.py")


def test_import_loads_no_dependency():
    result = run_script(
        """
        import sys
        import treecli
        print([name for name in sys.modules if name.startswith(("treecli.", "numpy", "typer"))])
        """
    )
    assert result.stdout == "[]\n"


def test_use_changes_no_global_state_and_prints_nothing():
    write_columns(make_noisy_columns(3000))
    result = run_script(
        """
        import gc, locale, logging, os, signal, sys, threading, warnings
        import numpy, pandas, pyarrow, sklearn.base

        def get_state():
            return (
                gc.isenabled(), gc.get_threshold(), gc.get_freeze_count(), dict(os.environ),
                sys.getswitchinterval(), sys.getrecursionlimit(), sys.excepthook, sys.stdout,
                signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM), os.getcwd(),
                list(warnings.filters), list(logging.root.handlers), numpy.geterr(),
                numpy.random.get_state()[1].tolist(), locale.setlocale(locale.LC_ALL),
                pyarrow.cpu_count(), pyarrow.default_memory_pool().backend_name,
                [name for name, module in sys.modules.items() if module is None],
                threading.active_count(),
            )

        frame = pandas.read_csv("t.csv")
        labels = frame.pop("y")
        before = get_state()
        import treecli
        treecli.TreeClassifier().fit(frame, labels).save("tree.json")
        model = treecli.load_model("tree.json")
        model.predict_proba(frame), model.explain(frame)
        for name in "sql", "svg", "png", "html", "pmml":
            model.export(name)
        changes = [pair for pair in zip(before, get_state()) if pair[0] != pair[1]]
        assert not changes, changes
        """
    )
    assert (result.stdout, result.stderr) == ("", "")


def test_load_model_does_not_need_scikit_learn():
    run_command("train golf.csv")
    result = run_script(
        """
        import sys
        sys.modules["sklearn"] = None
        import pandas, treecli
        print(*treecli.load_model("tree.json").predict(pandas.read_csv("golf.csv")))
        try:
            treecli.TreeClassifier
        except ImportError as error:
            print(*error.__notes__)
        """
    )
    predictions, note = result.stdout.splitlines()
    assert predictions.split() == pd.read_csv("golf.csv")["Jugar"].tolist()
    assert "[sklearn]" in note


def test_threads_give_same_results_as_one_thread():
    frames = [pd.DataFrame(make_noisy_columns(2000, seed)) for seed in range(4)]
    shared = treecli.TreeClassifier().fit(frames[0].drop(columns="y"), frames[0]["y"])

    def fit_and_predict(frame):
        own = treecli.TreeClassifier().fit(frame.drop(columns="y"), frame["y"])
        return own.predict_proba(frame), shared.predict_proba(frame), shared.explain(frame)

    with ThreadPoolExecutor(4) as pool:
        concurrent = list(pool.map(fit_and_predict, frames * 2))
    np.testing.assert_equal(concurrent, [fit_and_predict(frame) for frame in frames] * 2)


def test_save_protects_other_files():
    run_command("train golf.csv")
    model, expected = treecli.load_model(Path("tree.json")), Path("golf.csv").read_bytes()
    with pytest.raises(treecli.FileError, match="`force`"):
        model.save("golf.csv")
    assert Path("golf.csv").read_bytes() == expected


@pytest.mark.parametrize(
    ("path", "error"),
    [("absent.json", treecli.FileError), ("golf.csv", treecli.ModelError), (3, TypeError)],
)
def test_load_model_error_names_path(path, error):
    with pytest.raises(error, match=str(path)):
        treecli.load_model(path)
