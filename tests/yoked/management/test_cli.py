"""The real `yoked` program, with a data folder of its own."""

import os
import socket
import subprocess
import sys

import pytest
from django.core.management import get_commands, load_command_class

from tests.conftest import YOKED
from tests.support.shared import ROOT


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("researcher")
    (folder / "analysis.py").write_text("raise SystemExit('shadowed')")
    (folder / "items.csv").write_text("question,answer\nWhat is 2 + 2?,4\n")
    return folder


@pytest.fixture(scope="module")
def yoked(folder):
    def run(*arguments, program=(YOKED,), **variables):
        env = {
            **os.environ,
            "DATABASE_URL": "",
            "YOKED_DATA_DIR": str(folder / "data"),
            **variables,
        }
        command = [*program, *map(str, arguments)]
        return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)

    assert run("import-items", "items.csv", "--bank", "mine").returncode == 0
    return run


def test_manage_py_and_underscores_are_the_same_thing(yoked):
    hyphen = yoked("export-items", "mine")
    underscore = yoked("export_items", "mine", program=(sys.executable, ROOT / "manage.py"))
    assert "What is 2 + 2?" in hyphen.stdout
    assert (underscore.stdout, underscore.stderr) == (hyphen.stdout, "")


def test_the_data_folder_and_its_secret_are_private(yoked, folder):
    assert (folder / "data").stat().st_mode & 0o077 == 0
    assert (folder / "data" / "secret").stat().st_mode & 0o077 == 0


def test_help_lists_the_commands_and_each_has_its_own(yoked):
    lines = [line.split(maxsplit=1) for line in yoked().stdout.splitlines()]
    assert ["createsuperuser", "Make an administrator's account."] in lines
    for name in (name for name, app in get_commands().items() if app == "yoked"):
        command = load_command_class("yoked", name)
        assert [name.replace("_", "-"), command.help] in lines
        assert command.create_parser("yoked", name).format_help().startswith("usage: yoked")


def test_a_command_imports_only_what_it_uses(yoked, folder):
    def imported(*arguments):
        code = "import sys, yoked.cli; yoked.cli.main(); print(*sys.modules)"
        done = yoked(*arguments, program=(sys.executable, "-P", "-c", code))
        assert done.returncode == 0, done.stderr
        return set(done.stdout.split("\n")[-2].split())

    (folder / "trials.csv").write_text(
        "respondent,kind,cohort,item,correct\np,human,people,a,1\nm,model,m,a,0\n"
    )
    unused = {"scipy", "rich", "celery", "rest_framework.serializers"}
    assert not {*unused, "numpy", "pandas", "pydantic"} & imported("--help")
    assert not unused & imported("import-results", "trials.csv", "--study", "light")
    assert not {*unused, "pydantic"} & imported("export", "light", "--out", "light.csv")
    assert not {*unused - {"scipy"}, "pydantic"} & imported("analyze", "light", "--out", "light")
    assert not unused & imported("export", "light", "--out", "light.parquet", "--wide")


@pytest.mark.parametrize(
    ("arguments", "variables", "message"),
    [
        (["analyse", "x"], {}, "Did you mean analyze?"),
        (["analyze", "nothing", "--out", "out"], {}, "There is no study “nothing”"),
        (["import-items", "absent.csv", "--bank", "b"], {}, "absent.csv does not exist"),
        (["worker"], {}, "Set CELERY_BROKER_URL"),
        (["serve"], {"YOKED_DATA_DIR": "items.csv"}, "as the data folder"),
        (["serve"], {"DATABASE_URL": "nonsense:secret"}, "DATABASE_URL must look like"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(yoked, folder, arguments, variables, message):
    result = yoked(*arguments, **variables)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)
    assert message in result.stderr
    assert not (folder / "out").exists()


def test_a_busy_port_is_named_before_the_demo_is_built(yoked):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        result = yoked("demo", "--port", port)
    assert result.stderr == f"Error: Port {port} is in use. Choose another with --port.\n"
