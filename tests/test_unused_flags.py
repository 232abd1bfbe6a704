"""A flag that has no effect is named once, by the process that the user started."""

from conftest import ACTOR, CATCH, LEARNER

BRIEF = "--total_environment_frames=640"
WARNING = "springbok: warning: this flag has no effect: "


def test_a_run_its_config_its_resume_and_its_test(springbok):
    flags = ["--num_learners=2", "--num_actors=2", "--replay_capacity=5", "--rom_path=roms"]
    assert springbok.train(CATCH, BRIEF, *flags).wait().err == (
        "springbok: warning: these flags have no effect: --rom_path (only for Atari); "
        "--replay_capacity (only for a --replay_fraction above 0)\n"
    )
    assert springbok.run("--flagfile=run/config.flags", "--logdir=again", "--device=cpu").err == ""
    job = springbok.train("--dry_run", "--rom_path=roms").wait()
    assert job.err == WARNING + "--rom_path (only for Atari)\n"
    job = springbok.train("--mode=test", "--learning_rate=0.1").wait()
    assert job.err == WARNING + "--learning_rate (not used by --mode=test)\n"
    job = springbok.run("report", "run", "--seed=2")
    assert job.err == WARNING + "--seed (not used by report)\n"


def test_an_actor_judges_by_its_learners_level(springbok, address):
    learner = springbok.train(*LEARNER, address, CATCH, BRIEF)
    job = springbok.run(ACTOR, address, "--rom_path=roms")
    assert job.err == WARNING + "--rom_path (only for Atari)\n"
    assert learner.wait().err == ""


def test_a_launcher_speaks_for_its_workers(springbok):
    (springbok.folder / "w.csv").write_text("job,ip\nlearner,127.0.0.1\nactor,127.0.0.1\n")
    job = springbok.train("--workers_csv_path=w.csv", CATCH, BRIEF, "--rom_path=roms").wait()
    assert job.err == WARNING + "--rom_path (only for Atari)\n"


def test_a_users_environment_shows_whether_its_actions_have_bounds(springbok):
    flags = [BRIEF, "--action_bound_cost=0", "--num_actors=1"]
    job = springbok.train("--level_name=gym:CartPole-v1", *flags).wait()
    assert job.err == WARNING + "--action_bound_cost (only for continuous actions)\n"
    assert springbok.run("--level_name=gym:Pendulum-v1", "--logdir=other", *flags).err == ""
