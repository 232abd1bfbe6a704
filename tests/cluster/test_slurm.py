"""The batch script on two Slurm nodes, and ranks from mpirun."""

import sys

import pytest
from conftest import CATCH, LEARN_CATCH, OWN_ENVS, PROGRAM, ROOT, checkpoints, rows, wait_for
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
NodeName=n1 NodeHostname=localhost NodeAddr=10.9.9.1 Port=17001 CPUs=4
NodeName=n2 NodeHostname=localhost NodeAddr=10.9.9.1 Port=17002 CPUs=4
PartitionName=all Nodes=ALL Default=YES
"""


SCRIPT = ROOT / "docker/springbok.sbatch"
# In the program's place: notes what its step was given, and runs until its job's file is there.
PROBE = """#!/bin/sh
[ "$1" = keygen ] && exit
scontrol show step "$SLURM_JOB_ID.$SLURM_STEP_ID" >"step-$SLURM_JOB_ID-$SLURM_PROCID"
echo "${SLURM_ARRAY_TASK_ID-}" >>started
until [ -e "end${SLURM_ARRAY_TASK_ID-}" ]; do sleep 0.1; done
status=$(cat "end${SLURM_ARRAY_TASK_ID-}")
[ "$status" = 0 ] || rm "end${SLURM_ARRAY_TASK_ID-}"
exit "$status"
"""


@pytest.fixture
def site(springbok):
    folder = springbok.folder
    (folder / "probe").write_text(PROBE)
    (folder / "probe").chmod(0o755)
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
        yield site


def test_two_nodes_learn_catch_through_a_requeue(springbok, site):
    flags = [LEARN_CATCH, "--total_environment_frames=1.5e6"]
    job = site.run("sbatch --parsable --nodes=2", SCRIPT, *flags).strip()
    springbok.wait_for_actors(2)
    site.run("scancel --signal=TERM", job)
    wait_for(lambda: "JobState=COMPLETED" in site.run("scontrol show job", job), "the job")
    output = (site.folder / f"slurm-{job}.out").read_text()
    assert "resuming catch" in output and "learner 1 of 2, at 10.9.9.1" in output
    assert not list(springbok.logdir.glob("*.key"))
    springbok.assert_learnt_catch()


def submit_probe(site, options):
    command = f"env SPRINGBOK={site.folder}/probe sbatch --parsable {options}"
    return site.run(command, SCRIPT).strip()


def test_a_task_of_an_array_requeues_itself_alone(site):
    started = site.folder / "started"
    started.touch()
    array = submit_probe(site, "--array=0-2")
    wait_for(lambda: len(started.read_text().split()) == 3, "all tasks")
    tasks = site.run("squeue -h -o %A,%K").split()
    [own] = [task.split(",")[1] for task in tasks if task.startswith(f"{array},")]
    (site.folder / "status").write_text("143")
    (site.folder / "status").rename(site.folder / f"end{own}")
    wait_for(lambda: "Restarts=1" in site.run(f"scontrol show job {array}_{own}"), "a requeue")
    assert site.run("scontrol show job").count("Restarts=0") == 2


def test_tasks_have_all_the_cpus_of_their_job(site):
    (site.folder / "end").write_text("0")
    for options, cpus in [
        ("--nodes=2 --exclusive", 8),
        ("--nodes=2 --exclusive --ntasks-per-node=2", 8),
        ("--nodes=2 --exclusive --cpus-per-task=3", 6),
    ]:
        job = submit_probe(site, f"--wait {options}")
        assert f" CPUs={cpus} " in (site.folder / f"step-{job}-0").read_text(), options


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


def test_a_sweep_runs_its_trials_as_jobs_and_finds_them_again_after_a_kill(springbok, site):
    (gate := site.folder / "gate").touch()
    site.env.update(OWN_ENVS)
    text = f"""seeds = 3
cores = 2
[flags]
level_name = "gym:info_envs:Guess-v0"
env_options = {{ gate = "{gate}" }}
total_environment_frames = 4096
[slurm]
"""
    sweep = f"{PROGRAM} sweep s.toml --logdir=run --python={sys.executable}"
    (site.folder / "s.toml").write_text(text + 'partition = "nowhere"')
    assert "line 7: slurm: " in site.attempt(sweep).stderr
    (site.folder / "s.toml").write_text(text + 'partition = "all"')
    site.serve(sweep)
    starts = [springbok.logdir / f"trial001-seed{seed}/starts.jsonl" for seed in (1, 2, 3)]
    wait_for(lambda: all(map(rows, starts)), "every run")
    killed = site.servers.pop()
    killed.kill()
    killed.wait()
    # The sweep submits the first again, and submitit requeues the second as if it were preempted.
    first, second, _ = sorted(site.run("squeue -h -o %A").split(), key=int)
    site.run("scancel --signal=TERM", first)
    site.run("scancel --signal=USR2", second)
    wait_for(lambda: "Restarts=1" in site.run("scontrol show job", second), "a requeue")
    wait_for(lambda: first not in site.run("squeue -h -o %A").split(), "the first job's end")
    gate.unlink()
    assert "trial001-seed1: interrupted" in site.run(sweep)
    assert site.run("scontrol show job").count("JobId=") == 4
    assert [len(rows(path)) for path in starts] == [2, 2, 1]
    assert [checkpoints(path.parent)[-1] for path in starts] == [4096] * 3
