"""cluster/slurm.sbatch on a real Slurm of one node, in namespaces of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.project import wait_until
from tests.service.hosts import REPOSITORY

CONFIG = """
ClusterName=tests
SlurmctldHost=node
SlurmUser=root
AuthInfo=socket={folder}/munge,cred_expire=5
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
KillWait=5
ReturnToService=2
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
NodeName=node CPUs=1
PartitionName=all Nodes=node Default=YES
"""
DAEMONS = """
hostname node
ip link set lo up
ip link add one type veth peer two
ip address add 10.214.0.1/24 dev one
ip link set one up
ip link set two up
printf '127.0.0.1 localhost\\n10.214.0.1 node\\n' > hosts
mount --bind hosts /etc/hosts
head -c 64 /dev/urandom > key
munged --foreground --force --key-file=$PWD/key --socket=$PWD/munge --pid-file=$PWD/munged.pid \
  --seed-file=$PWD/seed 2> munged.log &
until [ -S munge ]; do sleep 0.1; done
slurmctld -D > slurmctld.log 2>&1 &
slurmd -D > slurmd.log 2>&1 &
echo ready
cat
"""


@pytest.fixture
def slurm(namespaces, unavailable, project):
    """Runs a command on its node, in the project's folder."""
    if not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch"))):
        unavailable("needs Debian's munge, slurmctld, slurmd and slurm-client")
    (folder := project.folder / "slurm").mkdir()
    (folder / "slurm.conf").write_text(CONFIG.format(folder=folder))
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # unused, it touches no cgroup
    variables = os.environ | {"SLURM_CONF": str(folder / "slurm.conf")}
    variables["PATH"] = f"{Path(sys.executable).parent}:{variables['PATH']}"
    del variables["KNOBWISE_HOME"]
    alone = ["unshare", "--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [*alone, "sh", "-ec", DAEMONS], cwd=folder, env=variables, **pipes
    ) as node:
        assert node.stdout.readline() == b"ready\n"
        enter = ["nsenter", f"--target={node.pid}", "--net", "--uts", "--mount"]
        enter += [f"--pid=/proc/{node.pid}/ns/pid_for_children", f"--wdns={project.folder}"]

        def run(*command):
            return subprocess.check_output([*enter, *command], env=variables, text=True).strip()

        yield run


@pytest.mark.timeout(600)
def test_a_study_resumes_when_its_job_is_requeued_before_the_time_limit(project, slurm):
    project.with_empty_store().study()
    project.write("hold", "2")
    script = REPOSITORY / "cluster" / "slurm.sbatch"
    job = slurm("sbatch", "--parsable", "--cpus-per-task=1", "--output=log", script, "study.yaml")

    def state():
        return slurm("squeue", "--noheader", "--states=all", "--format=%T", f"--job={job}")

    def has_two_results():
        assert state() in ("PENDING", "RUNNING"), (project.folder / "log").read_text()
        return len(project.predictions("study")) == 2 if project.fits()[1:] else False

    wait_until(has_two_results, "two results", every=0.5)
    slurm("scancel", "--batch", "--signal=USR1", job)
    wait_until(lambda: state() == "PENDING", "the job to be requeued", every=0.5)
    (project.folder / "hold").unlink()
    slurm("scontrol", "update", f"JobId={job}", "StartTime=now")
    wait_until(lambda: state() in ("COMPLETED", "FAILED"), "the job's end", every=0.5)

    log = (project.folder / "log").read_text()
    assert state() == "COMPLETED", log
    assert log.count("No check failed.") == 2
    assert "6 trials, 2 done" in log
    assert [fit["HOME"] for fit in project.fits()] == [os.environ["HOME"]] * 6
    assert project.predictions("study") == project.quiet_predictions()
