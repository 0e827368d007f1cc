"""Against real daemons, on loopback. The cluster has no accounting and tiny array limits."""

import itertools
import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from lsgc_cli.experiment import slurm

SLURM_CONF = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.sock,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1,max_array_tasks=3
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmdParameters=config_overrides
MaxArraySize=4
KillWait=300
NodeName={host} NodeAddr=127.0.0.1 CPUs=3 RealMemory=16000 Features=old,new
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=closed Nodes=ALL State=DOWN
PartitionName=2024_017 Nodes=ALL State=DOWN
"""


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def queue():
    """The state of each task in the queue, whatever SQUEUE_* variables a test has set."""
    listing = ["squeue", "--array", "--noheader", "--format=%i %T"]
    plain = {name: os.environ[name] for name in ("PATH", "SLURM_CONF")}
    return dict(map(str.split, subprocess.check_output(listing, text=True, env=plain).splitlines()))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="module")
def daemons(need, wait_for):
    found = all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch")))
    need(found and os.geteuid() == 0, "needs root, slurmctld, slurmd, slurm-client and munge")
    with tempfile.TemporaryDirectory() as name, pytest.MonkeyPatch.context() as patch:
        folder, host = Path(name), socket.gethostname().partition(".")[0]
        text = SLURM_CONF.format(folder=folder, host=host, ports=[free_port(), free_port()])
        (folder / "slurm.conf").write_text(text)
        (folder / "key").write_bytes(os.urandom(128))
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        files = [f"--{kind}-file={folder}/{kind}" for kind in ("key", "pid", "log", "seed")]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        munged = ["munged", "--foreground", "--force", f"--socket={folder}/munge.sock", *files]
        started = [subprocess.Popen(munged, **quiet)]
        try:
            wait_for((folder / "munge.sock").exists)
            started += [subprocess.Popen([name, "-D"], **quiet) for name in ("slurmctld", "slurmd")]
            wait_for(lambda: "idle" in ask("sinfo", "--noheader"))
            yield
        finally:
            for daemon in reversed(started):
                daemon.send_signal(signal.SIGTERM)
                daemon.wait(30)


@pytest.fixture
def cluster(daemons, wait_for):
    yield
    for task in queue():
        ask("scancel", "--signal=KILL", task)
    wait_for(lambda: not queue())


@pytest.fixture
def submit(lsgc):
    """Submit the small config, and give the job's id."""
    return lambda *flags: re.search(r"job (\d+)", lsgc("submit", "small.yaml", *flags).stdout)[1]


@pytest.fixture
def export(monkeypatch):
    def set_all(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return set_all


def settings(job):
    """What SLURM holds of a job."""
    return set(ask("scontrol", "show", "job", job).split())


def share_done(task):
    store = Path("results/small/store")
    (record,) = store.glob("slurm/*.json")
    keys = json.loads(record.read_text())["tasks"][task]
    return len({path.stem for path in store.glob("units/*.json")} & set(keys)) / len(keys)


@pytest.mark.extra
def test_requeued_warned_and_cancelled_tasks_end_with_the_local_numbers(
    cluster, config, lsgc, submit, hold, wait_for, runs, export
):
    lsgc("run", config(), "--results=local")
    export(SQUEUE_STATES="pending")
    job = submit()
    # The last task is the one whose own job id is the array's.
    requeued, warned, cancelled = (f"{job}_{index}" for index in range(3))
    assert queue().keys() == {requeued, warned, cancelled}
    wait_for(lambda: all(map(share_done, (requeued, warned, cancelled))))
    assert "nothing new" in lsgc("submit", "small.yaml").stdout

    subprocess.run(["scancel", cancelled], check=True)
    wait_for(lambda: cancelled not in queue(), 60)  # It leaves long before SLURM would kill it.
    subprocess.run(["scontrol", "requeue", requeued], check=True)
    subprocess.run(["scancel", "--signal=USR2", warned], check=True)  # As at its time limit.
    for task in (requeued, warned):
        wait_for(lambda task=task: queue()[task] == "PENDING", 60)
        assert share_done(task) < 1 and "Restarts=1" in settings(task)
    hold.unlink()
    wait_for(lambda: not queue())
    assert share_done(cancelled) < 1 == share_done(requeued) == share_done(warned)

    status = lsgc("status", "results").stdout
    assert "0 running, 0 queued, 0 failed" in status and f"killed: tasks {cancelled};" in status
    assert "INCOMPLETE" in lsgc("table", "results").stdout
    assert "INCOMPLETE" not in lsgc("submit", "small.yaml", "--wait", "--max-tasks=1").stdout
    assert runs("results") == runs("local")


@pytest.mark.extra
def test_a_job_from_within_an_allocation_runs_the_config_as_submitted_with_nothing_exported(
    cluster, config, submit, wait_for, export, root
):
    allocation = ask("salloc", "--mem-per-cpu=100", "--ntasks=2", "env").splitlines()
    export(**dict(line.split("=", 1) for line in allocation if line.startswith(("SLURM", "SRUN"))))
    assert os.environ["SLURM_MEM_PER_CPU"] == "100"
    export(SBATCH_EXPORT="NONE")
    setup = ["touch set-up", f"export PYTHONPATH={shlex.quote(str(root))}"]
    config(name="a b; $(touch x)", slurm={"setup": setup, "max_tasks": 1})
    job = submit("--partition=closed")
    config(seeds=1)
    subprocess.run(["scontrol", "update", f"job={job}", "partition=main"], check=True)
    wait_for(lambda: not queue())
    summary = pd.read_csv("results/a b; $(touch x)/summary.csv")
    assert list(summary["seeds"]) == [4] * 4
    assert Path("set-up").exists() and not Path("x").exists()


@pytest.mark.parametrize(
    "variable", ["SQUEUE_PARTITION=main", "SQUEUE_ACCOUNT=other", "SQUEUE_STATES=running"]
)
@pytest.mark.extra
def test_queued_work_is_found_under_a_users_squeue_filters(
    variable, cluster, config, lsgc, submit, monkeypatch
):
    config()
    submit("--partition=closed")
    monkeypatch.setenv(*variable.split("="))
    assert re.search(r"(\d+) units: 0 done, 0 running, \1 queued", lsgc("status", "results").stdout)
    assert "nothing new" in lsgc("submit", "small.yaml").stdout


SITE = {
    "SBATCH_PARTITION": "closed",
    "SBATCH_ACCOUNT": "site",
    "SBATCH_TIMELIMIT": "7",
    "SBATCH_MEM_PER_CPU": "300",
    "SBATCH_CONSTRAINT": "old",
}


@pytest.mark.extra
def test_what_the_user_asked_for_beats_a_sites_variables_and_arrives_as_typed(
    cluster, config, submit, export
):
    export(**SITE, SBATCH_JOB_NAME="site", SBATCH_ARRAY_INX="0-1", SBATCH_NO_REQUEUE="1")
    config(slurm={"mem_gb": 4, "options": {"constraint": "new"}})
    job = submit("--partition", "2024_017", "--account", "007", "--time=120", "--max-tasks=1")
    wanted = "Partition=2024_017 Account=007 TimeLimit=02:00:00 MinMemoryNode=4G Features=new"
    assert settings(job) >= {*wanted.split(), "Requeue=1"} and "JobName=site" not in settings(job)
    assert list(queue()) == [job] and os.environ["SBATCH_ACCOUNT"] == "site"


@pytest.mark.extra
def test_a_sites_variables_serve_where_the_user_asked_nothing(cluster, config, submit, export):
    export(**SITE)
    config()
    wanted = "Partition=closed Account=site TimeLimit=00:07:00 MinMemoryCPU=300M Features=old"
    assert settings(submit()) >= set(wanted.split())


@pytest.mark.extra
def test_further_options_reach_slurm_as_text(cluster, config, submit, export):
    export(SBATCH_MEM_PER_NODE="900", SBATCH_CONSTRAINT="old")
    comment = """it's "a" \\ $(touch x) #1 --partition=main"""
    options = {"comment": comment, "mem-per-cpu": "2G", "exclusive": True, "constraint": False}
    config(slurm={"partition": "closed", "max_tasks": 1, "options": options})
    job = submit()
    assert ask("squeue", "--noheader", "--format=%k") == comment + "\n"
    assert settings(job) >= {"MinMemoryCPU=2G", "OverSubscribe=NO", "Features=(null)"}
    assert "wckey" not in ask("scontrol", "write", "batch_script", job, "-")


@pytest.mark.parametrize(
    ("flag", "cause"),
    [("--partition=absent", "nvalid partition"), ("--set=slurm.options.colour=red", "--colour")],
)
@pytest.mark.extra
def test_a_refusal_by_slurm_is_one_line_of_bad_input(flag, cause, cluster, config, lsgc):
    lines = lsgc("submit", config(), flag, status=2).stderr.splitlines()
    assert [line.startswith("error: ") for line in lines if cause in line] == [True]


@pytest.mark.extra
def test_waiting_outlasts_a_timeout_of_squeue_but_not_a_dead_controller(
    cluster, config, lsgc, monkeypatch
):
    real_run, clock = subprocess.run, itertools.count(step=100)

    def run(command, **options):
        if command[0] == "squeue" and next(failures, False):
            return subprocess.CompletedProcess(command, 1, "", "Socket timed out")
        return real_run(command, **options)

    def pause(_):
        ask("scancel", "--me")

    monkeypatch.setattr(subprocess, "run", run)
    monkeypatch.setattr(slurm, "time", SimpleNamespace(sleep=pause, monotonic=clock.__next__))
    command = ("submit", config(), "--partition=closed", "--wait")
    failures = iter([True, True])
    assert "units did not finish" in lsgc(*command, status=1).stderr
    failures = itertools.repeat(True)
    assert "the jobs stay queued" in lsgc(*command, "--results=other", status=1).stderr


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"options": {"comment": "a\ntouch x"}}, "one line of text"),
        ({"options": {"constraint": ["a", "b"]}}, "one line of text"),
        ({"options": {"a\ntouch x": "b"}}, "not the long name"),
        ({"options": {"--job_name": "mine"}}, "lsgc decides job-name"),
        ({"options": {"time": "5"}}, "set slurm.time"),
        ({"options": {"mem-per-cpu": "1G"}, "mem_gb": 2}, "keep one"),
        ({"options": ["--exclusive"]}, "names and values"),
    ],
)
def test_options_that_would_break_the_job_are_refused(settings, cause, config, lsgc):
    assert cause in lsgc("submit", config(slurm=settings), "--dry-run", status=2).stderr


def test_an_array_is_no_longer_than_max_array_size(config, lsgc, monkeypatch):
    monkeypatch.setattr(slurm, "is_available", lambda: True)
    monkeypatch.setattr(slurm, "_output_of", lambda *_: "MaxArraySize            = 2\n")
    assert "2 array tasks" in lsgc("submit", config(), "--dry-run").stdout


def test_status_completes_result_files_that_the_last_task_left_behind(config, lsgc, runs):
    lsgc("run", config(), "--results=whole")
    lsgc("run", "small.yaml", "--shard=0/2")
    shutil.copytree("whole/small/store/units", "results/small/store/units", dirs_exist_ok=True)
    assert runs("results") != runs("whole")
    lsgc("status", "results")
    assert runs("results") == runs("whole")


def test_without_slurm_it_points_to_shards(config, lsgc, export):
    export(PATH="", SBATCH_TIMELIMIT="7")
    assert "--shard" in lsgc("submit", config(), status=2).stderr
    plan = lsgc("submit", "small.yaml", "--dry-run").stdout
    assert "8 array tasks" in plan and "--mem=4096MB --cpus-per-task=1 SBATCH_TIMELIMIT=7" in plan


@pytest.mark.extra
def test_a_task_imports_the_users_module_as_it_was_submitted(
    cluster, config, lsgc, submit, wait_for
):
    Path("mine.py").write_text("from sklearn.neighbors import NearestCentroid as Mine")
    config(methods={"m": {"estimator": "mine.Mine"}}, seeds=1)
    job = submit("--partition=closed", "--max-tasks=1")
    Path("mine.py").unlink()
    subprocess.run(["scontrol", "update", f"job={job}", "partition=main"], check=True)
    wait_for(lambda: not queue())
    assert "2 done" in lsgc("status", "results").stdout


@pytest.mark.extra
def test_the_combinations_of_vary_queue_their_shared_work_once(cluster, config, lsgc):
    methods = {"kNN": {"estimator": "knn"}, "LR": {"estimator": "logistic"}}
    vary, one_task = {"methods.kNN.params.n_neighbors": [1, 3]}, {"max_tasks": 1, "cpus": 1}
    path = config(methods=methods, vary=vary, seeds=2, labels_per_class=3, slurm=one_task)
    assert re.findall(r"(\d+) units in", lsgc("submit", path, "--wait").stdout) == ["4", "2"]
    assert lsgc("status", "results").stdout.count("4 done") == 2
    assert "INCOMPLETE" not in lsgc("table", "results", "--across=n_neighbors").stdout


@pytest.mark.extra
def test_a_users_strategy_buys_the_same_rows_on_the_cluster(cluster, config, lsgc):
    Path("mine.py").write_text(
        "class Unsure:\n"
        "    def choose(self, X, y, scores, count):\n"
        "        return (scores.max(axis=1) + (y >= 0)).argsort()[:count]\n"
    )
    methods = {"Mine": {"estimator": "logistic", "query": "mine.Unsure"}}
    keys = {"labels_per_class": None, "labels": [12, 20], "active": {"start_per_class": 1}}
    path = config(methods=methods, seeds=2, slurm={"max_tasks": 1, "cpus": 1}, **keys)
    lsgc("submit", path, "--wait")
    lsgc("run", path, "--results=here")
    there, here = (Path(folder, "small/queries.csv").read_text() for folder in ("results", "here"))
    assert there == here and there.count("Mine") == 40
