import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import DATA
from treecli.i18n import LANGUAGES

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")
# Fixtures of any scope, and child processes, must not follow the developer's locale.
os.environ["TREECLI_LANG"] = "en"


@pytest.fixture(autouse=True)
def prepare_working_directory(tmp_path, monkeypatch):
    for table in DATA.glob("*.csv"):
        shutil.copy(table, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    for name in "FORCE_COLOR", "NO_COLOR", "GITHUB_ACTIONS", "COLUMNS", "LINES":
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(params=LANGUAGES)
def language(request, monkeypatch):
    """Run a test in each language."""
    monkeypatch.setenv("TREECLI_LANG", request.param)
    return request.param
