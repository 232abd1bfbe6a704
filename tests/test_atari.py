"""The Atari module, through its C interface, against Gymnasium's AtariPreprocessing."""

import ctypes

import ale_py
import gymnasium
import numpy as np
import pytest
from conftest import ATARI_MODULE, BUILD

gymnasium.register_envs(ale_py)


class Option(ctypes.Structure):
    _fields_ = [("name", ctypes.c_char_p), ("value", ctypes.c_char_p)]


class Step(ctypes.Structure):
    _fields_ = [
        ("reward", ctypes.c_float),
        ("outcome", ctypes.c_int32),
        ("game_continues", ctypes.c_int32),
    ]


POINTER, INT = ctypes.c_void_p, ctypes.c_int


class Api(ctypes.Structure):
    _fields_ = [
        ("version", ctypes.c_uint32),
        ("create", ctypes.CFUNCTYPE(INT, POINTER, ctypes.c_int32, ctypes.c_uint64, POINTER)),
        ("destroy", ctypes.CFUNCTYPE(None, POINTER)),
        ("spec", POINTER),
        ("reset", ctypes.CFUNCTYPE(INT, POINTER, POINTER)),
        ("step", ctypes.CFUNCTYPE(INT, POINTER, POINTER, POINTER, POINTER, POINTER)),
    ]


class OurAtari:
    def __init__(self, **options):
        entry = ATARI_MODULE.springbok_env_api
        entry.restype = ctypes.POINTER(Api)
        self.api = entry().contents
        pairs = [Option(name.encode(), str(value).encode()) for name, value in options.items()]
        self.env = POINTER()
        assert (
            self.api.create((Option * len(pairs))(*pairs), len(pairs), 1, ctypes.byref(self.env))
            == 0
        )
        self.pixels = np.zeros((options["height"], options["width"]), np.uint8)
        self.frames = (POINTER * 1)(self.pixels.ctypes.data)

    def reset(self):
        assert self.api.reset(self.env, self.frames) == 0

    def step(self, action):
        step, choice = Step(), ctypes.c_int32(action)
        assert (
            self.api.step(self.env, ctypes.byref(choice), None, self.frames, ctypes.byref(step))
            == 0
        )
        return step

    def distance(self, pixels):
        return np.abs(self.pixels.astype(int) - pixels).max()


@pytest.mark.parametrize(
    ("game", "life_loss", "cap", "full", "size", "ends"),
    [
        ("pong", True, 108000, False, (84, 84), {"game"}),
        ("breakout", True, 108000, False, (84, 84), {"life", "game"}),
        ("space_invaders", False, 108000, True, (96, 72), {"game"}),
        ("seaquest", True, 1001, False, (84, 84), {"life", "cap"}),
    ],
)
def test_pixels_rewards_and_ends_are_gymnasiums(game, life_loss, cap, full, size, ends):
    # With at most one no-op there is exactly one, so both sides start alike.
    raw = ale_py.env.AtariEnv(
        game,
        obs_type="grayscale",
        frameskip=1,
        repeat_action_probability=0,
        full_action_space=full,
        max_num_frames_per_episode=cap,
    )
    theirs = gymnasium.wrappers.AtariPreprocessing(
        raw, noop_max=1, screen_size=size, terminal_on_life_loss=life_loss
    )
    ours = OurAtari(
        game=game,
        rom=BUILD / f"share/roms/{game}.bin",
        num_action_repeats=4,
        width=size[0],
        height=size[1],
        frame_stack=4,
        noop_max=1,
        sticky_action_probability=0,
        life_loss_ends_episode=int(life_loss),
        full_action_space=int(full),
        max_episode_frames=cap,
    )
    ours.reset()
    assert ours.distance(theirs.reset(seed=1)[0]) <= 1
    seen, rewarded = set(), False
    for action in np.random.default_rng(1).integers(theirs.action_space.n, size=1500):
        pixels, reward, terminated, truncated, _ = theirs.step(action)
        step = ours.step(action)
        assert step.reward == reward
        assert step.outcome == (1 if terminated else 2 if truncated else 0)
        rewarded |= reward != 0
        if not (terminated or truncated):
            assert ours.distance(pixels) <= 1
            continue
        # At an episode's end Gymnasium shows an older frame, so only what follows is compared.
        game_over = raw.ale.game_over(with_truncation=False)
        end = "game" if game_over else "cap" if truncated else "life"
        assert step.game_continues == (end == "life")
        seen.add(end)
        ours.reset()
        if end != "life":
            assert ours.distance(theirs.reset()[0]) <= 1
    ours.api.destroy(ours.env)
    assert seen >= ends
    assert rewarded
