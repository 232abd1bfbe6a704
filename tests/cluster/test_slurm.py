"""The batch script on two Slurm nodes, and ranks from mpirun."""

import pytest
from conftest import CATCH, LEARN_CATCH, PROGRAM, ROOT, wait_for
from namespaces import namespace
from servers import Site

pytestmark = pytest.mark.cluster

CONFIG = """ClusterName=test
SlurmctldHost=localhost(10.9.9.1)
SlurmUser=root
AuthInfo=socket={0}/munge,cred_expire=5
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=bf_interval=1,sched_interval=1
ReturnToService=2
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/spool-%n
SlurmctldPidFile={0}/controller.pid
SlurmdPidFile={0}/%n.pid
NodeName=n1 NodeHostname=localhost NodeAddr=10.9.9.1 Port=17001 CPUs=2
NodeName=n2 NodeHostname=localhost NodeAddr=10.9.9.1 Port=17002 CPUs=2
PartitionName=all Nodes=ALL Default=YES
"""


def test_two_nodes_learn_catch_through_a_requeue(springbok):
    folder = springbok.folder
    (folder / "slurm.conf").write_text(CONFIG.format(folder))
    env = {"SLURM_CONF": f"{folder}/slurm.conf", "SPRINGBOK": str(PROGRAM), "LOGDIR": "run"}
    with namespace("--net", "--uts") as (_, prefix), Site(folder, prefix, **env) as site:
        for command in [
            "hostname localhost",
            "ip link set lo up",
            "ip addr add 10.9.9.1/32 dev lo",
        ]:
            site.run(command)
        site.run(f"mungekey -c -k {folder}/munge.key")
        site.serve(
            f"munged -F -f --socket={folder}/munge --key-file={folder}/munge.key "
            f"--pid-file={folder}/munge.pid --seed-file={folder}/seed --origin=127.0.0.1"
        )
        wait_for((folder / "munge").exists, "munged")
        for command in ["slurmctld -D", "slurmd -D -N n1", "slurmd -D -N n2"]:
            site.serve(command)
        wait_for(lambda: site.attempt("sinfo -h -o %D%t").stdout == "2idle\n", "both nodes")
        flags = [LEARN_CATCH, "--total_environment_frames=1.5e6"]
        job = site.run(
            "sbatch --parsable --nodes=2", ROOT / "docker/springbok.sbatch", *flags
        ).strip()
        springbok.wait_for_actors(2)
        site.run("scancel --signal=TERM", job)
        wait_for(lambda: "JobState=COMPLETED" in site.run("scontrol show job", job), "the job")
    output = (folder / f"slurm-{job}.out").read_text()
    assert "resuming catch" in output and "learner 1 of 2, at 10.9.9.1" in output
    assert not list(springbok.logdir.glob("*.key"))
    springbok.assert_learnt_catch()


def test_ranks_come_from_mpirun(springbok):
    with namespace("--net") as (_, prefix), Site(springbok.folder, prefix) as site:
        site.run("ip link set lo up")
        mpirun = "mpirun --allow-run-as-root --oversubscribe --bind-to none -n 2"
        site.run(
            mpirun,
            PROGRAM,
            CATCH,
            "--num_learners=2",
            "--logdir=run",
            "--total_environment_frames=3200",
        )
    assert springbok.metrics()[-1]["updates"] == 10
