import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roomwright.core import messages
from roomwright.core.layout import Block, Layout, Opening, Room, Wall
from roomwright.core.meshes import block_mesh
from roomwright.core.messages import MAGIC, PREFIX, Message, MessageError
from roomwright.core.scene import Part, Scene

quick = settings(max_examples=200, derandomize=True, deadline=None)
numbers = st.floats(allow_nan=False, allow_infinity=False)
points = st.tuples(numbers, numbers)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | numbers | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=4,
)
BOX = block_mesh((1, 2, 3))
SCENE = Scene(
    Layout(
        (Wall(np.int64(3), (500_000.125, 0.1), (np.float32(4), 0)),),
        (Opening(0, "door", 3, 1, 0, 0.9, 2),),
        (Block(1, "bed", (0, 0, 0), (1, 2, 0.5), 0.3, "lit é"),),
        (Room(0, ((0, 0), (1, 0), (0, 1)), holes=(((0.1, 0.1), (0.1, 0.2), (0.2, 0.1)),)),),
    ),
    (Part("a", BOX, kind="bed", block=1), Part("b", BOX, np.diag([2.0, 1, 1, 1]))),
    np.arange(12.0).reshape(3, 4).T,
    np.full((4, 3), 200, np.uint8),
    ("A note.",),
    {"seconds": 1.5},
)
FRAME = b"".join(messages.encode(Message("result", 7, {"seed": 1}, SCENE, b"\x00\xff")))


def passed(message):
    return messages.read(io.BytesIO(b"".join(messages.encode(message))))


def read_or_refuse(data):
    try:
        message = messages.read(io.BytesIO(data))
    except MessageError:
        return
    assert passed(message).kind == message.kind


def test_a_scene_arrives_exactly_and_its_instances_stay_shared():
    message = messages.read(io.BytesIO(FRAME))
    scene, (first, second) = message.scene, message.scene.parts
    assert (message.kind, message.job, message.fields, message.file) == ("result", 7, {"seed": 1}, b"\x00\xff")
    assert (scene.layout, scene.notes, scene.stats) == (SCENE.layout, SCENE.notes, SCENE.stats)
    assert first.mesh is second.mesh and (first.block, second.block) == (1, None)
    for got, sent in [(scene.points, SCENE.points), (first.mesh.uvs, BOX.uvs), (second.pose, SCENE.parts[1].pose)]:
        np.testing.assert_array_equal(got, sent)


@quick
@given(st.lists(st.builds(Wall, st.integers(), points, points, numbers), max_size=3), values)
def test_any_walls_and_fields_arrive_exactly(walls, value):
    message = passed(Message("extend", 1, {"value": value}, Scene(Layout(tuple(walls)))))
    assert message.scene.layout.walls == tuple(walls) and message.fields == {"value": value}


def test_a_stream_may_end_between_messages_but_not_within_one():
    assert messages.read(io.BytesIO()) is None
    for length in range(1, len(FRAME), 13):
        with pytest.raises(MessageError, match="cut off"):
            messages.read(io.BytesIO(FRAME[:length]))


@quick
@given(st.lists(st.tuples(st.integers(0, len(FRAME) - 1), st.integers(0, 255)), min_size=1, max_size=3))
def test_changed_bytes_give_a_message_or_a_refusal(changes):
    data = bytearray(FRAME)
    for at, byte in changes:
        data[at] = byte
    read_or_refuse(data)


@quick
@given(st.data(), values)
def test_any_value_anywhere_in_the_header_gives_a_message_or_a_refusal(data, value):
    _, text_size, size = PREFIX.unpack_from(FRAME)
    node = header = json.loads(FRAME[PREFIX.size :][:text_size])
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not (node[key] and isinstance(node[key], dict | list) and data.draw(st.integers(0, 4))):
            break
        node = node[key]
    node[key] = value
    text = json.dumps(header).encode()
    read_or_refuse(PREFIX.pack(MAGIC, len(text), size) + text + FRAME[-size:])


def test_a_size_past_the_limit_is_refused_before_anything_is_read():
    with pytest.raises(MessageError, match="2 GB"):
        messages.read(io.BytesIO(PREFIX.pack(MAGIC, 2, 90 * 10**9)))


def test_another_programs_output_is_named_as_such():
    with pytest.raises(MessageError, match="not Roomwright"):
        messages.read(io.BytesIO(b"Welcome to the render farm\n"))
