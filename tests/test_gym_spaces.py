"""How options, observations, masks and actions pass between Gymnasium and us."""

import itertools
import math
import re
import zlib

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple
from springbok.actions import describe_actions
from springbok.observations import Frames, Reading
from springbok.options import value_of
from springbok.wire import CATEGORICAL, FLOAT_IMAGE, IMAGE, VECTOR, BadInput


def read(space, value, actions=None, info=None, **reading):
    env = gymnasium.Env()
    env.observation_space, env.action_space = space, actions or Discrete(2)
    heads = describe_actions(env.action_space)[0]
    frames = Frames(env, heads, value, info or {}, Reading(**reading))
    frames.write(value, info or {})
    return frames


@pytest.mark.parametrize(
    "value",
    [False, None, -3, 1e-5, math.inf, "a, b", "False", "", (4, 4), [1, ["x"]], {"a": (None,)}],
)
def test_an_option_is_the_value_that_python_prints(value):
    assert repr(value_of("x", repr(value))) == repr(value)


def test_an_option_may_be_json_or_plain_text():
    for text, value in {
        "FALSE": False,
        '{"a": null}': {"a": None},
        "(true, None)": (True, None),
        "-inf": -math.inf,
        ".5": 0.5,
        "1_000": 1000,
        **{text: text for text in ["8x8", "rgb_array", "a/b.txt", "1.2.3", "it's", "1#2", ""]},
    }.items():
        assert repr(value_of("x", text)) == repr(value)
    for text in ["no", "Off", "none", "007", "1/60", "2**10", "[a, b]", "'a' b", "“a”"]:
        with pytest.raises(BadInput, match="x=.* is ambiguous"):
            value_of("x", text)


@pytest.mark.parametrize(
    ("space", "value", "came"),
    [
        (Box(0, 255, (20, 20), np.uint8), np.full((20, 20), 0.5), "float64 of shape (20, 20)"),
        (Box(0, 255, (20, 20), np.uint8), np.full((20, 20), 256), "from 256 to 256"),
        (Box(0, 255, (20, 24), np.uint8), np.zeros((24, 20), np.uint8), "shape (24, 20)"),
        (Box(0, 1, (4,)), np.zeros(1, np.float32), "shape (1,)"),
        (Box(0, 1, (2, 2)), np.zeros(2, np.float32), "shape (2,)"),
        (Box(0, 1, (4,)), 0.5, "float 0.5"),
        (Box(0, 1, (1,)), None, "None"),
        (Box(0, 1, (1,)), ["1"], "['1']"),
        (Box(0, 1, (2,)), [[0], [0, 1]], "list"),
        (Discrete(3), 1.5, "1.5"),
        (Discrete(3), -1, "-1"),
        (Discrete(3, start=1), np.int64(0), "0"),
        (MultiDiscrete([2, 2]), 1, "int 1"),
        (Text(3), "four", "it has 4"),
        (Text(3), 4, "int 4"),
        (Tuple([Discrete(2)]), (0, 1), "(0, 1)"),
    ],
)
def test_a_value_that_would_change_is_refused_by_name(space, value, came):
    with pytest.raises(BadInput, match=f"observation eye is .*{re.escape(came)}") as error:
        read(Dict({"eye": space}), {"eye": value})
    assert "declared as" in str(error.value)


def test_keys_must_be_those_declared():
    for value in [{}, {"eye": 0, "ear": 1}]:
        with pytest.raises(BadInput, match=r"declared with \['eye'\]"):
            read(Dict({"eye": Discrete(2)}), value)


def test_a_value_that_converts_exactly_is_taken():
    for space, value, want in [
        (Box(0, 255, (20, 20, 1), np.uint8), np.full((20, 20), 200.0), [200] * 400),
        (Box(0, 1, (2,)), [[1, 0.25]], [1, 0.25]),
        (Box(0, 1, (1,)), True, [1]),
        (Discrete(3, start=1), np.float32([2]), [0, 1, 0]),
        (MultiDiscrete([2, 2], dtype=np.uint8), (1, 0), [0, 1, 1, 0]),
    ]:
        assert read(space, value).arrays[0].ravel().tolist() == want


@pytest.mark.parametrize(
    ("shape", "dtype", "layout", "kind", "axes"),
    [
        ((20, 24, 32), np.uint8, "channels_last", IMAGE, (0, 1, 2)),
        ((20, 24, 32), np.uint8, "channels_first", IMAGE, (1, 2, 0)),
        ((20, 24, 32), np.uint8, "guess", IMAGE, (1, 2, 0)),
        ((20, 24, 32), np.uint8, " pixels = flat", VECTOR, (0, 1, 2)),
        ((24, 24, 32), np.uint8, "auto", IMAGE, (0, 1, 2)),
        ((3, 20, 24), np.float32, "auto", FLOAT_IMAGE, (1, 2, 0)),
        ((3, 20, 24), np.float32, "guess", VECTOR, (0, 1, 2)),
        ((20, 24), np.float64, "auto", FLOAT_IMAGE, (0, 1)),
        ((2, 3, 20, 24), np.uint8, "auto", IMAGE, (2, 3, 0, 1)),
        ((2, 20, 24, 3), np.int32, "auto", FLOAT_IMAGE, (1, 2, 0, 3)),
        ((7, 7, 3), np.uint8, "auto", VECTOR, (0, 1, 2)),
        ((3, 7, 8), np.uint8, "channels_first", IMAGE, (1, 2, 0)),
    ],
)
def test_images_get_their_channels_last(shape, dtype, layout, kind, axes):
    space = Box(0, 255, shape, dtype, seed=1)
    frames = read(space, value := space.sample(), image_layout=layout)
    want = value.transpose(axes).astype(np.float32)
    assert frames.specs[0]["kind"] == kind
    assert kind == VECTOR or frames.arrays[0].shape[:2] == want.shape[:2]
    np.testing.assert_equal(frames.arrays[0].ravel(), want.ravel())


def test_an_ambiguous_image_and_a_wrong_layout_are_refused():
    space = Dict({"map": Box(0, 255, (20, 24, 32), np.uint8), "speed": Box(0, 1, (2,))})
    for layout, words in [
        ("auto", "map has the shape .20, 24, 32.*--image_layout=channels_first"),
        ("last", "must be one of"),
        ("flat,mop=flat", "no Box called mop; it has map, speed"),
        ("flat,speed=channels_last", "which is no image"),
    ]:
        with pytest.raises(BadInput, match=words):
            read(space, space.sample(), image_layout=layout)


def test_different_texts_stay_different():
    texts = ["x > 3", "x < 3", "X < 3", "x <3", "", " ", "\0", "\xff", "\ud800", "é" * 60]
    texts += ["a " * 20 + last for last in "bc"] + [f"room {n}" for n in range(2000)]
    frames = read(Text(60, charset="aé"), "a")
    seen = {frames.write(text, {}) or bytes(frames.bytes) for text in texts}
    assert len(seen) == len(texts)
    frames.write("\0a", {})
    assert frames.arrays[0][:3].tolist() == [1, 98, 0]


def test_words_are_hashed_as_stored_runs_have_them():
    tokens = read(Text(9), "Go, left!", text_tokens="words").arrays[0].tolist()
    assert tokens == [1 + zlib.crc32(word) % 1000 for word in [b"go", b"left"]] + [0] * 14


def i8(*values):
    return np.int8(values)


@pytest.mark.parametrize(
    ("space", "mask"),
    [
        (Discrete(3, start=2), i8(1, 0, 1)),
        (MultiBinary(3), i8(0, 1, 2)),
        (MultiDiscrete([[2], [3]]), ((i8(0, 1),), (i8(1, 1, 0),))),
        (Tuple([MultiBinary(2), Discrete(2)]), (i8(2, 0), None)),
        (Dict({"a": Discrete(2), "b": MultiBinary(1)}), {"b": i8(1), "a": i8(1, 0)}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*length of a multi-dimensional")
def test_a_mask_allows_what_gymnasium_samples(space, mask):
    masks = read(Discrete(1), 0, space, {"action_mask": mask}).arrays[1:]
    decode = describe_actions(space)[1]
    ours = [decode(row) for row in itertools.product(*map(np.flatnonzero, masks))]
    space.seed(1)
    theirs = [space.sample(mask) for _ in range(100)]
    flat = [{tuple(gymnasium.spaces.flatten(space, a)) for a in some} for some in (ours, theirs)]
    assert flat[0] == flat[1]


def test_masks_of_other_forms_are_taken_or_refused():
    def flags(space, mask):
        return np.hstack(read(Discrete(1), 0, space, {"action_mask": mask}).arrays[1:]).tolist()

    assert flags(MultiBinary(2), np.array([True, False])) == [1, 1, 1, 0]
    assert flags(MultiBinary(2), [True, False, False, True]) == [1, 0, 0, 1]
    assert flags(Tuple([Box(0, 1), Discrete(2)]), [0.0, 1.0]) == [0, 1]
    for space, mask, words in [
        (MultiBinary(2), [1, 0], "Gymnasium's int8"),
        (Discrete(3), [1], "must have 3 values"),
        (Discrete(2), [0, -np.inf], "1 for a choice that is allowed"),
        (MultiDiscrete([2, 3]), ([1, 1, 0], [1, 0]), r"sizes \[2, 3\], not \[3, 2\]"),
        (Dict({"a": Discrete(2)}), {"b": [1, 0]}, "the keys"),
        (Box(0, 1), [1], "has no choices"),
    ]:
        with pytest.raises(BadInput, match=words):
            flags(space, mask)


@pytest.mark.parametrize(
    "space",
    [
        Box(np.int8([-128, 3]), np.int8([127, 3]), dtype=np.int8),
        Box(0, 1, (2, 2), bool),
        Box(0, 4, (), np.uint8),
        Box(-1000, 1000, (2,), np.int32),
        Box(0, np.inf, (1,), np.int64),
        Box(0, 1, (65,), np.int64),
        Tuple(
            [Box(2, 3, (2,)), Dict({"a": MultiBinary(2), "b": Box(-1, 0)}), Discrete(2, start=7)]
        ),
    ],
)
def test_every_action_is_in_its_space_and_both_ends_are_reached(space):
    heads, decode = describe_actions(space)
    flat, bounds = [], gymnasium.spaces.flatten_space(space)
    for end in [0, 1]:
        row = [end * (h["size"] - 1) if h["kind"] == CATEGORICAL else -1 for h in heads]
        row += [1e30 * (2 * end - 1)] * heads[-1]["size"] * (heads[-1]["kind"] != CATEGORICAL)
        assert space.contains(decode(row))
        flat.append(gymnasium.spaces.flatten(space, decode(row)).astype(float))
    np.testing.assert_allclose([np.min(flat, 0), np.max(flat, 0)], [bounds.low, bounds.high])
