"""Against real daemons, on loopback. The cluster has no accounting and a tiny array limit."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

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
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmdParameters=config_overrides
MaxArraySize=4
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=closed Nodes=ALL State=DOWN
"""
LONG = {"seeds": 600, "dictionary": {"sizes": [32, 64], "draws": 150}}


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="module")
def cluster(need, wait_for):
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
        daemons = [subprocess.Popen(munged, **quiet)]
        try:
            wait_for((folder / "munge.sock").exists)
            daemons += [subprocess.Popen([name, "-D"], **quiet) for name in ("slurmctld", "slurmd")]
            wait_for(lambda: "idle" in ask("sinfo", "--noheader"))
            yield
            ask("scancel", "--me")
            wait_for(lambda: not ask("squeue", "--noheader"))
        finally:
            for daemon in reversed(daemons):
                daemon.send_signal(signal.SIGTERM)
                daemon.wait(30)


def runs(results):
    return Path(results, "small/runs.csv").read_text()


def share_done(task):
    store = Path("results/small/store")
    (record,) = store.glob("slurm/*.json")
    keys = json.loads(record.read_text())["tasks"][task]
    return len({path.stem for path in store.glob("units/*.json")} & set(keys)) / len(keys)


def test_a_cancelled_and_a_requeued_task_end_with_the_local_numbers(
    cluster, config, lsgc, finish, wait_for
):
    finish("run", config(**LONG), "--results=local")
    printed = lsgc("submit", "small.yaml").stdout
    job = re.search(r"submitted job (\d+), 2400 units in 4 tasks", printed)[1]
    assert "nothing new" in lsgc("submit", "small.yaml").stdout
    actions = {f"{job}_0": ["scancel"], f"{job}_1": ["scontrol", "requeue"]}

    def interrupt():
        for task in [task for task in actions if share_done(task)]:
            subprocess.run([*actions.pop(task), task], check=True)
            assert share_done(task) < 1
        return not actions

    wait_for(interrupt)
    wait_for(lambda: not ask("squeue", "--noheader"), 200)
    assert share_done(f"{job}_0") < 1 == share_done(f"{job}_1")
    status = lsgc("status", "results").stdout
    assert "0 running, 0 queued, 0 failed" in status and f"killed: tasks {job}_0;" in status
    assert "INCOMPLETE" in lsgc("table", "results").stdout
    assert "INCOMPLETE" not in lsgc("submit", "small.yaml", "--wait", "--max-tasks=1").stdout
    assert runs("results") == runs("local")


def test_a_task_warned_of_its_time_limit_requeues_and_goes_on(cluster, config, lsgc, wait_for):
    printed = lsgc("submit", config(seeds=300, dictionary=LONG["dictionary"]), "--max-tasks=1")
    job = re.search(r"job (\d+)", printed.stdout)[1]
    wait_for(lambda: share_done(job))
    subprocess.run(["scancel", "--signal=USR2", job], check=True)
    wait_for(lambda: not ask("squeue", "--noheader"), 200)
    assert "Restarts=1" in ask("scontrol", "show", "job", job)
    assert "1200 done" in lsgc("status", "results").stdout


def test_queued_jobs_use_the_config_as_submitted_and_write_the_tables(
    cluster, config, lsgc, wait_for
):
    config(name="a b; $(touch x)", slurm={"setup": ["touch set-up"], "max_tasks": 2})
    job = re.search(r"job (\d+)", lsgc("submit", "small.yaml", "--partition=closed").stdout)[1]
    assert "16 queued" in lsgc("status", "results").stdout
    config(seeds=1)
    subprocess.run(["scontrol", "update", f"job={job}", "partition=main"], check=True)
    wait_for(lambda: not ask("squeue", "--noheader"))
    summary = Path("results/a b; $(touch x)/summary.csv").read_text().splitlines()
    assert [line.split(",")[5] for line in summary] == ["seeds", *"4444"]
    assert Path("set-up").exists() and not Path("x").exists()


def test_a_refusal_by_slurm_is_bad_input(cluster, config, lsgc):
    assert "nvalid partition" in lsgc("submit", config(), "--partition=absent", status=2).stderr


def test_without_slurm_it_points_to_shards(config, lsgc, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "--shard" in lsgc("submit", config(), status=2).stderr
    assert "8 array tasks" in lsgc("submit", "small.yaml", "--dry-run").stdout
