import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import yaml
from click.testing import CliRunner
from threadpoolctl import threadpool_limits

from lsgc_cli.cli import main
from lsgc_cli.datasets import catalogue
from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.experiment import workers

DATA_DIR = Path(os.environ.get("LSGC_DATA_DIR", "data")).resolve()


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """The matrices are small, and a second thread only spins."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[1]


@pytest.fixture(scope="session")
def need():
    """Skip a test for lack of something. With LSGC_NO_SKIPS set, as in CI, fail instead."""

    def check(present, reason):
        if not present:
            (pytest.fail if os.environ.get("LSGC_NO_SKIPS") else pytest.skip)(reason)

    return check


@pytest.fixture(scope="session")
def data_dir(need):
    absent = [n for n in catalogue.CATALOGUE if catalogue.availability(n, DATA_DIR) == "absent"]
    need(not absent, f"needs `lsgc data fetch {' '.join(absent)}`, or LSGC_DATA_DIR")
    return DATA_DIR


@pytest.fixture(scope="session")
def digit():
    return DatasetSpec(name="digit").load(DATA_DIR)


@pytest.fixture(scope="session")
def X(digit):
    rows = digit.X[:600] / 16
    rows.flags.writeable = False
    return rows


@pytest.fixture(scope="session")
def complaints():
    """150 distinct texts, and for each the sorted list of its tags."""
    rng = np.random.default_rng(0)
    phrases = {
        "price": ["high bill", "the bill is steep"],
        "staff": ["rude clerk", "the clerk shouted"],
        "wait": ["long queue", "the queue never moved"],
    }
    fillers = ["today", "again", "honestly", "at noon", "in town", "as ever", "with my aunt"]
    found = {}
    while len(found) < 150:
        tags = [tag for tag in phrases if rng.random() < 0.4]
        parts = [*(rng.choice(phrases[tag]) for tag in tags), *rng.choice(fillers, 2, False)]
        found[" and ".join(rng.permutation(parts))] = tags
    return list(found), list(found.values())


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def config(tmp_path, monkeypatch, digit):
    """Enter an empty folder, and give a function that writes a small config there."""
    monkeypatch.chdir(tmp_path)
    np.savez("small.npz", X=digit.X[:400], y=digit.y[:400])

    def write(file="small.yaml", **changes):
        values = {
            "task": "classification",
            "dataset": {"path": "small.npz"},
            "seeds": 4,
            "labels_per_class": [3, 5],
            "dictionary": {"sizes": [32, 64], "draws": 2},
            "methods": {
                "LLC": {"coder": "llc", "neighbors": [3, 10]},
                "LSGC+LLC": {"coder": "llc", "neighbors": 3, "steps": [1, 4]},
            },
        }
        values = {key: value for key, value in (values | changes).items() if value is not None}
        Path(file).write_text(yaml.safe_dump(values, sort_keys=False))
        return file

    return write


class _Thread(ThreadPoolExecutor):
    def shutdown(self, kill_workers):
        super().shutdown()


@pytest.fixture
def lsgc(monkeypatch):
    """Run the command in this process, with a thread for a worker, and check its exit status."""
    monkeypatch.setattr(workers, "_new_worker", lambda: _Thread(1))

    def invoke(*arguments, status=0):
        one = ["--jobs=1"] if arguments[0] == "run" else []
        result = CliRunner().invoke(main, [*map(str, arguments), *one], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def spawn():
    """Start the real command as a process group of its own."""
    started = []

    def start(*arguments, prefix=(), **options):
        command = [*prefix, sys.executable, "-m", "lsgc_cli", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        # A script that starts the tests in the background has them ignore Ctrl-C. A child would
        # inherit that, but gets the default in place of a handler.
        earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            started.append(subprocess.Popen(command, start_new_session=True, **pipes, **options))
        finally:
            signal.signal(signal.SIGINT, earlier)
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def finish(spawn):
    """Run the real command to its end, check its exit status, and give what it printed."""

    def run(*arguments, status=0, **options):
        process = spawn(*arguments, **options)
        printed = "".join(process.communicate(timeout=300))
        assert process.returncode == status, printed
        return printed

    return run


@pytest.fixture(scope="session")
def wait_for():
    def wait(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not (answer := condition()):
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(0.02)
        return answer

    return wait


class Guide:
    """A page of docs/guides, whose files are saved and whose commands are run in their order."""

    def __init__(self, text):
        for name, content in re.findall(r"as\s`([\w.]+)`:\n\n```\w+\n(.*?)```", text, re.DOTALL):
            Path(name).write_text(content, "utf-8")
        sessions = "".join(re.findall(r"```console\n(.*?)```", text, re.DOTALL))
        command_and_output = r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)"
        self._steps = re.findall(command_and_output, sessions, re.MULTILINE)

    def run(self, until=None):
        """Run commands, and check what they print. Stop at one that starts with `until`.

        That command is not run, but returned.
        """
        while self._steps:
            command, shown = self._steps.pop(0)
            if until and command.startswith(until):
                return command
            printed = self._output_of(command)
            pattern = ".*".join(re.escape(self._wording(part)) for part in shown.split("..."))
            assert re.fullmatch(pattern, self._wording(printed)), f"$ {command}\n{printed}"
        assert until is None, f"the guide has no further command {until!r}"

    def skip(self, until):
        """Pass over the commands before the first that starts with `until`."""
        while not self._steps[0][0].startswith(until):
            del self._steps[0]

    @staticmethod
    def _output_of(command):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(
            ["bash", "-c", command],
            env=os.environ | {"PATH": path, "LSGC_DATA_DIR": str(DATA_DIR), "LC_COLLATE": "C"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == 0, f"$ {command}\n{done.stdout}"
        return done.stdout

    @staticmethod
    def _wording(output):
        """The output without what varies by machine: figures, marks of the best, and spacing."""
        output = re.sub(r"\\textbf\{([\d.]+)\}", r"\1", output)
        output = re.sub(r"[-+]?\d+([.,]\d+)*\*?", "0", output)
        return re.sub(r"\s|-{3,}", "", output)


@pytest.fixture
def guide(root, tmp_path, monkeypatch):
    """Enter an empty folder, and give a function that opens the guide of a given name."""
    monkeypatch.chdir(tmp_path)
    return lambda name: Guide((root / "docs/guides" / f"{name}.md").read_text("utf-8"))
