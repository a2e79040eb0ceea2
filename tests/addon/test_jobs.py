"""The three jobs through the operators."""

import math

import numpy as np
import pytest

BESIDE = (7, -1, 12, 4)  # east of the flat


def test_parse_gives_walls_over_coloured_points_in_one_undo_step(bpy, scan_file, having, layout):
    bpy.ops.ed.undo_push()
    bpy.ops.roomwright.parse("EXEC_DEFAULT", True, filepath=str(scan_file))
    [scan] = having("SCAN")
    assert len(scan.data.vertices) > 1000 and scan.data.color_attributes
    assert len(layout().walls) >= 4 and layout().rooms
    bpy.ops.ed.undo()
    assert not bpy.data.objects


def test_parse_takes_the_selected_object_where_it_stands(bpy, scan_file, having, layout, state):
    bpy.ops.wm.ply_import(filepath=str(scan_file))
    source = bpy.context.object
    source.location = 100, 50, 0
    before = state()[source.name]
    bpy.ops.roomwright.parse()
    assert np.abs(np.mean([wall.a for wall in layout().walls], axis=0) - (100, 50)).max() < 20
    assert state()[source.name] == before


@pytest.mark.parametrize(("contents", "cause"), [(None, "no file"), (b"", "empty"), (b"ply\nnot", "Cannot read")])
def test_a_bad_file_gets_one_sentence_and_changes_nothing(bpy, tmp_path, contents, cause):
    if contents is not None:
        (tmp_path / "scan.ply").write_bytes(contents)
    with pytest.raises(RuntimeError, match=cause) as caught:
        bpy.ops.roomwright.parse(filepath=str(tmp_path / "scan.ply"))
    assert len(str(caught.value).strip().splitlines()) == 1
    assert not bpy.data.objects and not bpy.data.collections


def test_extend_adds_furnished_rooms_and_a_door_that_one_undo_removes(bpy, flat, having, state):
    before, east = state(), flat[1].name
    bpy.ops.ed.undo_push()
    bpy.ops.roomwright.extend("EXEC_DEFAULT", True, region=BESIDE)
    made = bpy.data.collections["Extension"].objects
    assert {"WALL", "FLOOR", "DOOR", "PIECE", "BLOCK"} <= {obj.roomwright.role for obj in made}
    assert all(piece.visible_get() and not piece.roomwright.block.visible_get() for piece in having("PIECE"))
    assert any(obj.parent == flat[1] for obj in made) and state()[east] != before[east]
    bpy.ops.ed.undo()
    assert state() == before


def test_the_artists_own_mesh_only_gets_a_marker(bpy, having, state):
    bpy.ops.mesh.primitive_cube_add(size=1, location=(-2, 2, 1.25), scale=(4, 4, 2.5))
    before = state()
    bpy.ops.roomwright.extend(region=(0, 0, 5, 4), level="walls")
    assert having("MARKER") and not having("MARKER")[0].hide_viewport and having("MARKER")[0].hide_render
    assert state()["Cube"] == before["Cube"]


def test_discard_leaves_the_scene_as_it_was(bpy, flat, state):
    before = state()
    bpy.ops.roomwright.extend(region=BESIDE, level="blocks")
    first = state()
    bpy.ops.roomwright.reroll()
    assert state() != first and len(bpy.data.collections) == 2
    bpy.ops.roomwright.refine()
    bpy.ops.roomwright.discard()
    assert state() == before
    assert len(bpy.data.objects) == len(bpy.data.meshes) == len(before)


def test_a_reroll_keeps_what_is_pinned_or_was_moved(bpy, having, select, state):
    bpy.ops.roomwright.extend(region=(0, 0, 8, 7), level="blocks")
    moved, pinned, *others = having("BLOCK")
    moved.location.x += 0.05
    select(pinned)
    bpy.ops.roomwright.pin()
    kept, others = {obj.name: state()[obj.name] for obj in (moved, pinned)}, {obj.session_uid for obj in others}
    bpy.ops.roomwright.reroll()
    assert kept.items() <= state().items()
    assert others.isdisjoint(obj.session_uid for obj in bpy.data.objects)


def test_a_pinned_floor_keeps_its_room(bpy, having, select, layout):
    bpy.ops.roomwright.extend(region=(0, 0, 8, 7), level="walls")
    floor, room = having("FLOOR")[0], layout().rooms[0]
    select(floor)
    bpy.ops.roomwright.pin()
    walls = [wall.session_uid for wall in having("WALL") if wall.roomwright.pinned]
    bpy.ops.roomwright.reroll()
    assert len(walls) >= 4 and set(walls) <= {wall.session_uid for wall in having("WALL")}
    assert room.outline in [each.outline for each in layout().rooms]


def test_empty_rooms_are_furnished_and_not_replaced(bpy, having, state):
    bpy.ops.roomwright.extend(region=(0, 0, 8, 7), level="walls")
    before = state()
    bpy.ops.roomwright.extend(level="blocks")
    assert having("BLOCK") and before.items() <= state().items()


def test_a_region_over_generated_rooms_replaces_that_part_until_it_is_discarded(bpy, having, state, tmp_path):
    bpy.ops.roomwright.extend(region=(0, 0, 12, 7), level="blocks")
    bpy.ops.roomwright.keep()
    before = state()
    west = {obj.name for obj in having("BLOCK") if obj.location.x < 4}
    east = {obj.session_uid for obj in having("BLOCK") if obj.location.x > 8}
    bpy.ops.roomwright.extend(region=(6, 0, 12, 7), seed=5)
    assert west and all(state()[name] == before[name] for name in west)
    assert east and east.isdisjoint(obj.session_uid for obj in having("BLOCK"))
    assert any(obj.location.x > 8 for obj in having("BLOCK"))
    bpy.ops.roomwright.reroll()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "draft.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "draft.blend"))
    bpy.ops.roomwright.discard()
    assert state() == before


def test_an_empty_region_and_a_flat_block_are_refused(bpy, state):
    bpy.ops.roomwright.add_block(kind="bed")
    bpy.context.object.scale.z = 0
    before = state()
    with pytest.raises(RuntimeError, match="no area"):
        bpy.ops.roomwright.extend(region=(0, 0, 5, 0))
    with pytest.raises(RuntimeError, match="no volume"):
        bpy.ops.roomwright.refine()
    assert state() == before


def test_a_block_is_kept_hidden_to_be_resized_rekinded_and_refined_again(bpy, having):
    bpy.ops.roomwright.add_block(kind="table")
    block = bpy.context.object
    bpy.ops.roomwright.refine(triangles=200)
    [piece] = having("PIECE")
    assert piece.name == "table" and not block.visible_get() and len(piece.data.polygons) <= 200
    assert piece.dimensions[:] == pytest.approx((1.4, 0.85, 0.75), rel=0.1) and piece.data.uv_layers
    piece.location, piece.rotation_euler.z = (3, 2, 0), 1.0
    bpy.ops.roomwright.edit_block()
    assert block.visible_get() and not piece.visible_get()
    block.scale.x, block.roomwright.kind = 1.5, "sofa"
    bpy.ops.roomwright.refine()
    assert having("PIECE") == [piece] and piece.name == "sofa" and piece.visible_get()
    assert (*piece.location, piece.rotation_euler.z) == pytest.approx((3, 2, 0, 1), abs=1e-4)
    assert piece.dimensions.x == pytest.approx(2.1, rel=0.1)


def test_the_artists_cubes_are_blocks_and_like_ones_share_a_mesh(bpy, having, select, state):
    cubes = []
    for x, name in enumerate(("chair.001", "chair.002", "Cube")):
        bpy.ops.mesh.primitive_cube_add(size=1, location=(2 * x, 0, 0.45), rotation=(0, 0, math.pi * x))
        bpy.context.object.name, bpy.context.object.scale = name, (-0.45, 0.5, 0.9)
        cubes.append(bpy.context.object)
    select(*cubes)
    before = state()
    bpy.ops.roomwright.refine()
    first, second, unnamed = sorted(having("PIECE"), key=lambda piece: piece.location.x)
    assert first.data == second.data and abs(second.rotation_euler.z) == pytest.approx(math.pi)
    assert first.location[:] == pytest.approx((0, 0, 0), abs=1e-5)
    assert cubes[2].roomwright.kind == unnamed.roomwright.kind != "AUTO"
    assert all(state()[name] == (place, False, vertices) for name, (place, _, vertices) in before.items())


def test_a_piece_is_exported_where_it_was_moved_to(bpy, having, tmp_path):
    bpy.ops.roomwright.add_block(kind="chair")
    bpy.ops.roomwright.refine()
    having("PIECE")[0].location.x = 5
    triangles = len(having("PIECE")[0].data.polygons)
    bpy.ops.roomwright.export(filepath=str(tmp_path / "chair.obj"))
    bpy.ops.wm.obj_import(filepath=str(tmp_path / "chair.obj"))
    [imported] = having("NONE")
    assert len(imported.data.polygons) == triangles
    assert all(abs(vertex.co.x - 5) < 0.3 for vertex in imported.data.vertices)


def test_a_coarse_mesh_gets_detail_and_is_kept(bpy, having):
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=1, radius=0.5, location=(0, 0, 0.5))
    coarse = bpy.context.object
    bpy.ops.roomwright.refine(strength=0.3)
    assert having("MESH") and not coarse.visible_get() and len(coarse.data.polygons) == 20


def test_a_backend_that_cannot_see_a_file_is_sent_it(bpy, module, flat_file, having):
    bpy.ops.roomwright.parse(filepath=str(flat_file), wait=False)
    job = module("link.jobs").current
    job.request.fields["size"] += 1  # as if the backend's file at that path were another one
    job.send()
    bpy.ops.roomwright.wait()
    assert job.request.file == flat_file.read_bytes() and len(having("WALL")) == 5


def test_a_collection_without_meshes_trains_no_style(bpy):
    with pytest.raises(RuntimeError, match="no visible mesh"):
        bpy.ops.roomwright.train_style(name="mine")


def test_a_style_trained_on_a_collection_is_listed(bpy, module):
    bpy.ops.mesh.primitive_cone_add(radius1=1.5, depth=2, location=(0, 0, 1))
    bpy.ops.roomwright.train_style(name="tents", minutes=0.01)
    assert "tents" in module("link.preferences").styles("freeform")
