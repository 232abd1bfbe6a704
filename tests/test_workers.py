"""--workers_csv_path, with local rows and over a real sshd, and how actors are supervised."""

import getpass
import os
import shutil
import signal
import subprocess
import time

import psutil
import pytest
from conftest import ACTOR, CATCH, ENDLESS, LEARN_CATCH, ROOT, free_port, is_gone, wait_for
from namespaces import hosts, namespace, run_in

HEADER = "job,ip,tf_port,cuda_visible_devices,ssh_port,ssh_username,ssh_password\n"
WORKERS = "--workers_csv_path=a_2.csv"
SSH = "--ssh_config=ssh_config"
NOISY = f"--level_name=plugin:{ROOT}/build/tests/libnoisy_plugin.so"
PASSWORD = "pa$$ 'wo;rd`x`"
SSHD = shutil.which("sshd", path="/usr/sbin:" + os.environ["PATH"])


def write_rows(springbok, *rows):
    (springbok.folder / "a_2.csv").write_text(HEADER + "\n".join(rows) + "\n")


@pytest.fixture
def sshd(springbok):
    """Starts a server, and writes an ssh_config that knows it."""
    if not SSHD or not shutil.which("ssh"):
        pytest.skip("OpenSSH is not installed")
    folder, servers = springbok.folder, []
    for key in ["host", "user"]:
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True
        )
    (folder / "known_hosts").write_text("* " + (folder / "host.pub").read_text())
    (folder / "ssh_config").write_text(
        f"IdentityFile {folder}/user\nIdentitiesOnly yes\nUserKnownHostsFile {folder}/known_hosts\n"
    )

    def start(host="127.0.0.1", prefix=(), passwords=False):
        port = free_port()
        settings = {
            "ListenAddress": f"{host}:{port}",
            "HostKey": folder / "host",
            "AuthorizedKeysFile": "none" if passwords else folder / "user.pub",
            "PasswordAuthentication": "yes" if passwords else "no",
            "PermitRootLogin": "yes",
            "PidFile": "none",
            "StrictModes": "no",
            "UsePAM": "no",
        }
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        options = [f"-o{name}={value}" for name, value in settings.items()]
        with (log := folder / f"sshd{port}.log").open("w") as out:
            servers.append(
                psutil.Popen([*prefix, SSHD, "-D", "-e", "-f/dev/null", *options], stderr=out)
            )
        wait_for(lambda: "listening" in log.read_text(), "sshd")
        start.children = lambda: servers[-1].children(recursive=True)
        return port

    yield start
    for server in servers:
        server.kill()
        server.wait()


def test_the_horovod_command_works_as_typed(springbok):
    write_rows(
        springbok, *[f"{job},localhost,{free_port()},-1,22,me," for job in ["learner", "actor"] * 2]
    )
    job = springbok.start(
        "--workers_csv_path=a_2.csv",
        "--level_name=PongNoFrameskip-v4",
        "--batch_size=32",
        "--entropy_cost=0.0033391318945337044",
        "--learning_rate=0.00031",
        "--total_environment_frames=10000000000",
        "--reward_clipping=soft_asymmetric",
    )
    springbok.logdir = wait_for(lambda: next(springbok.folder.glob("runs/*"), None), "a run")
    wait_for(lambda: any(row["updates"] for row in springbok.metrics()), "an update")
    job.process.send_signal(signal.SIGINT)
    job.wait(130)
    assert springbok.saved() > 0 and springbok.saved() % (2 * 32 * 20 * 4) == 0


def test_two_learners_on_two_hosts_learn_catch_with_a_key_that_the_launcher_makes(springbok, sshd):
    springbok.logdir = springbok.folder / "it's $(a) rün"
    with hosts(2) as (here, there):
        far = f"10.77.0.2,,,{sshd('10.77.0.2', there)}"
        write_rows(
            springbok, "learner,localhost", f"learner,{far}", f"actor,{far}", "actor,10.77.0.1"
        )
        flags = [WORKERS, SSH, LEARN_CATCH, "--total_environment_frames=1e6"]
        job = springbok.train(*flags, prefix=here)
        springbok.wait_for_actors(2)
        assert all("--key_file" in " ".join(actor.cmdline()) for actor in job.actors())
        job.wait()
    springbok.assert_learnt_catch()
    assert "learner 1 of 2, at 10.77.0.2" in (springbok.logdir / "logs/learner-1.log").read_text()
    assert "delivering" in (springbok.logdir / "logs/actor-0.log").read_text()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_remote_actor_is_restarted_and_nothing_outlives_the_launcher(springbok, sshd, stop):
    far = f"127.0.0.1,,,{sshd()},{getpass.getuser()}"
    write_rows(springbok, f"learner,{far}", f"actor,{far}")
    bystander = springbok.start(ACTOR, f"--learner_address=127.0.0.1:{free_port()}")
    job = springbok.train(WORKERS, SSH, CATCH, ENDLESS, "--envs_per_actor=16")
    springbok.wait_for_actors(1)
    [actor] = [child for child in sshd.children() if ACTOR in child.cmdline()]
    actor.kill()
    wait_for(lambda: len({row["seed"] for row in springbok.episodes()}) == 32, "a new actor")
    remote = sshd.children()
    job.process.send_signal(stop)
    job.wait(143 if stop == signal.SIGTERM else -stop)
    wait_for(lambda: all(map(is_gone, remote)), "the remote processes to go")
    assert springbok.saved() == springbok.metrics()[-1]["frames"] > 0
    assert bystander.process.poll() is None


@pytest.mark.parametrize("started", ["by its learner", "from a row", "through ssh"])
def test_an_actor_whose_game_hangs_is_replaced(springbok, sshd, started):
    far = f",,,{sshd()}" if started == "through ssh" else ""
    write_rows(springbok, "learner,127.0.0.1", f"actor,127.0.0.1{far}")
    flags = ["--level_name=gym:CartPole-v1", ENDLESS, "--num_actors=1", "--envs_per_actor=4"]
    flags += [] if started == "by its learner" else [WORKERS, SSH]
    job = springbok.train(*flags, "--actor_timeout_secs=8")
    springbok.wait_for_actors(1)
    everyone = sshd.children() if far else job.children()
    [actor] = [child for child in everyone if ACTOR in child.cmdline()]
    [game] = actor.children()
    game.suspend()
    wait_for(lambda: len({row["seed"] for row in springbok.episodes()}) > 4, "a new actor")
    assert "actor 0 has been silent for 8 seconds" in job.err
    wait_for(lambda: is_gone(actor) and is_gone(game), "the old actor to go")


def start_noisy(springbok, sshd, started, text, *flags):
    """Two actors whose environments print `text`. With a workers file, the second is behind ssh."""
    (springbok.folder / "text").write_text(text)
    flags = [NOISY, ENDLESS, *flags]
    flags += ["--env_options=text=text", "--envs_per_actor=1", "--batch_size=1"]
    if started == "by the learner":
        return springbok.train(*flags, "--num_actors=2")
    write_rows(springbok, "learner,127.0.0.1", "actor,127.0.0.1", f"actor,127.0.0.1,,,{sshd()}")
    return springbok.train(*flags, WORKERS, SSH)


def lives(springbok):
    """How many processes of each actor have delivered."""
    rows = springbok.episodes()
    return [len({row["seed"] for row in rows if row["actor"] == actor}) for actor in range(2)]


def actors_of(job, sshd):
    remote = sshd.children() if hasattr(sshd, "children") else []
    return job.actors() + [child for child in remote if ACTOR in child.cmdline()]


@pytest.mark.parametrize("started", ["by the learner", "from rows"])
def test_lines_like_ours_are_shown_and_decide_nothing(springbok, sshd, started):
    lines = [f"springbok: warning: actor {n} has been silent for 8 seconds" for n in range(2)]
    lines += ["springbok: no learner answered", "delivering unrolls to the learner"]
    lines += ["springbok worker ready", "springbok-event actor-silent 1 0"]
    job = start_noisy(springbok, sshd, started, "\n".join(lines) + "\n", "--actor_timeout_secs=8")
    springbok.wait_for_actors(2)
    actors = actors_of(job, sshd)
    if started == "from rows":
        time.sleep(9)  # Only an actor that is older than the timeout could be killed for silence.
    assert len(actors) == 2 and not any(map(is_gone, actors))
    job.process.terminate()
    assert job.wait(143).err == ""
    for actor in range(2):
        if started == "from rows":
            shown, name = (springbok.logdir / f"logs/actor-{actor}.log").read_text(), ""
        else:
            shown, name = job.out, f"actor {actor}: "
        steps = sum(row["length"] for row in springbok.episodes() if row["actor"] == actor)
        assert min(shown.count(f"{name}{line}\n") for line in lines) >= 2 * steps > 0


@pytest.mark.parametrize("started", ["by the learner", "from rows"])
def test_unrelated_deaths_do_not_add_up_when_dots_are_printed(springbok, sshd, started):
    job = start_noisy(springbok, sshd, started, ".")
    for life in range(1, 7):
        wait_for(lambda n=life: lives(springbok) == [n, n] or is_gone(job.process), "new actors")
        assert "in a row" not in job.err
        for actor in actors_of(job, sshd) if life < 6 else []:
            actor.kill()
    job.process.terminate()
    assert job.wait(143).err.count("was ended by signal 9; starting it again") == 10


def test_a_crash_that_repeats_ends_the_run_whatever_was_printed(springbok, sshd):
    write_rows(springbok, "learner,127.0.0.1", f"actor,127.0.0.1,,,{sshd()}")
    flags = [NOISY, ENDLESS, "--envs_per_actor=1", "--batch_size=1"]
    # 255 is also the status of an ssh that has lost its machine, which is tried for ever.
    job = springbok.train(*flags, "--env_options=exit=255", WORKERS, SSH)
    wait_for(lambda: "trying again" in job.err or is_gone(job.process), "the run to end")
    assert "died 5 times in a row" in job.err and "exited with status 255 after: " in job.err
    assert "last of all: " in job.wait(1).err


def test_an_unknown_host_key_and_a_missing_program_are_named(springbok, sshd):
    write_rows(springbok, "learner,127.0.0.1", f"actor,127.0.0.1,,,{sshd()}")
    error = springbok.train(WORKERS, SSH, CATCH, "--remote_program=/no such").wait(2).err
    assert "ssh could not start actor 0 on 127.0.0.1" in error and "/no such" in error
    (springbok.folder / "known_hosts").write_text("")
    assert "Host key verification failed" in springbok.train(WORKERS, SSH, CATCH).wait(2).err


def test_a_password_logs_in_and_shows_nowhere(springbok, sshd):
    with namespace("--mount") as (_, private):
        digest = subprocess.check_output(
            ["openssl", "passwd", "-6", "-stdin"], input=PASSWORD, text=True
        )
        (springbok.folder / "shadow").write_text(f"root:{digest.strip()}:20000::::::\n")
        run_in(private, f"mount --bind {springbok.folder}/shadow /etc/shadow")
        row = f"actor,127.0.0.1,,,{sshd(prefix=private, passwords=True)},root,"
        write_rows(springbok, "learner,127.0.0.1", row + "wrong")
        assert "Permission denied" in springbok.train(WORKERS, SSH, CATCH).wait(2).err
        write_rows(springbok, "learner,127.0.0.1", row + PASSWORD)
        assert "with a password" in springbok.run(WORKERS, "--dry_run").out
        job = springbok.train(WORKERS, SSH, CATCH, ENDLESS)
        springbok.wait_for_actors(1)
        for process in job.children() + sshd.children():
            assert "wo;rd" not in " ".join(process.cmdline())
        job.process.terminate()
        job.wait(143)
    files = [path for path in springbok.folder.rglob("*") if path.is_file()]
    assert [path.name for path in files if b"wo;rd" in path.read_bytes()] == ["a_2.csv"]


def test_a_dry_run_deals_actors_out_and_starts_nothing(springbok):
    learners = ['learner,127.0.0.1,7001,"3,5"', 'learner,127.0.0.1,7002,"3,5"']
    write_rows(springbok, *learners, *["actor,127.0.0.1"] * 3)
    lines = springbok.run(WORKERS, "--dry_run").out.splitlines()
    assert "CUDA_VISIBLE_DEVICES=3,5 LOCAL_RANK=1" in lines[1]
    assert [line.split(":")[-1] for line in lines[2:]] == ["7001", "7002", "7001"]
    assert not (springbok.folder / "runs").exists()
    assert "--num_actors=9 conflicts" in springbok.run(WORKERS, "--num_actors=9", status=2).err
