import json
import math
from collections import Counter

import numpy as np
import pytest


def world(obj):
    return np.array([obj.matrix_world @ vertex.co for vertex in obj.data.vertices])


def volume(obj):
    """In the world, and negative if the faces point inward. Blender turns a mirrored object's faces back."""
    corners = world(obj)[[polygon.vertices[:] for polygon in obj.data.polygons]]
    return np.linalg.det(corners).sum() / 6 * np.sign(obj.matrix_world.determinant())


def area(floor):
    a, b, c = world(floor)[np.array([polygon.vertices[:] for polygon in floor.data.polygons]).T]
    return np.cross(b - a, c - a)[:, 2].sum() / 2


def areas(having):
    return sorted(area(floor) for floor in having("FLOOR"))


def test_another_tools_layout_opens_as_named_objects_in_one_collection(bpy, flat, having):
    names = Counter(obj.name.split(".")[0] for obj in bpy.data.collections["flat"].objects)
    assert names == {"wall": 5, "floor": 2, "door": 1, "window": 1}
    assert volume(flat[0]) == pytest.approx(0.2 * (7 * 2.5 - 1.2))
    assert [slot.name for slot in having("WINDOW")[0].material_slots] == ["Roomwright frame", "Roomwright glass"]
    for obj in bpy.context.scene.objects:
        assert obj.data.uv_layers and not obj.modifiers and not obj.data.validate()


def test_a_corner_takes_its_walls_floors_and_t_joints_along(flat, having, layout):
    flat[0].roomwright.end = 7, -1.4
    south, east, _, _, middle = layout().walls
    assert (*south.b, *east.a, *middle.a) == pytest.approx((7, -1.4, 7, -1.4, 4, -0.8), abs=1e-4)
    assert areas(having) == pytest.approx([9 + 3 * 1.1, 12 + 4 * 0.4], abs=1e-3)
    shared = np.linalg.norm(world(flat[0])[:, None] - world(flat[1]), axis=2) < 1e-4
    assert shared.sum() == 4  # the mitre's corners
    assert having("DOOR")[0].matrix_world.translation[:] == pytest.approx((4, 1, 0), abs=1e-4)


def test_a_wall_moved_in_blenders_own_way_keeps_its_door_and_its_floors(flat, having):
    for _ in range(100):
        flat[4].location.x += 0.01
        having("WALL")
    assert areas(having) == pytest.approx([6, 15], abs=1e-3)
    assert [len(json.loads(floor.roomwright.rings)[0]) for floor in having("FLOOR")] == [4, 4]
    assert having("DOOR")[0].matrix_world.translation.x == pytest.approx(5, abs=1e-4)


def test_handles_work_from_a_script(bpy, flat, having, layout, select):
    select(flat[1])
    bpy.ops.roomwright.drag_handle(handle="push", to=(8, 1.5, 0))
    bpy.ops.roomwright.drag_handle(handle="height", to=(8, 1.5, 3))
    select(having("WINDOW")[0])
    bpy.ops.roomwright.drag_handle(handle="right", to=(3.4, 0, 1.5))
    south, east, *_ = layout().walls
    window = next(opening for opening in layout().openings if opening.kind == "window")
    assert (south.length, east.height, window.width, window.along) == pytest.approx((8, 3, 2, 2.4))
    assert areas(having) == pytest.approx([12, 12])


def test_the_region_is_drawn_and_adjusted_from_a_script(bpy):
    bpy.ops.roomwright.draw_region(region=(0, 0, 4, 2))
    bpy.ops.roomwright.drag_handle(handle="-x", to=(-2, 1, 0))
    bpy.ops.roomwright.drag_handle(handle="turn", to=(0, 4, 0))
    settings = bpy.context.scene.roomwright.extend
    assert (*settings.centre, *settings.size, settings.angle) == pytest.approx((1, 1, 6, 2, math.pi / 2))


def test_openings_are_duplicated_added_and_deleted_in_the_usual_ways(bpy, flat, having, select):
    solid = 0.2 * 7 * 2.5
    select(having("WINDOW")[0])
    bpy.ops.object.duplicate(linked=True)
    bpy.context.object.location.x += 3.5
    having("WALL")
    assert volume(flat[0]) == pytest.approx(solid - 2 * 0.24)
    select(*having("WINDOW"))
    bpy.ops.object.delete()
    having("WALL")
    assert volume(flat[0]) == pytest.approx(solid)
    select(flat[0])
    bpy.ops.roomwright.add_opening(kind="door")
    assert volume(flat[0]) == pytest.approx(solid - 0.2 * 0.9 * 2.05)


def test_a_deleted_wall_takes_its_door_along_until_it_is_undone(bpy, flat, having, select, state):
    before = state()
    select(flat[4])
    bpy.ops.ed.undo_push()
    bpy.ops.object.delete("EXEC_DEFAULT", True)
    assert not having("DOOR")[0].data.vertices
    bpy.ops.ed.undo()
    assert state() == before


def test_an_undo_step_made_before_the_meshes_caught_up_still_restores_them(bpy, flat, having, layout, state):
    before, walls = state(), layout().walls
    bpy.ops.ed.undo_push()
    flat[0].roomwright.thickness = 0.5
    bpy.ops.ed.undo_push()
    after = state()
    bpy.ops.ed.undo()
    assert state() == before and layout().walls == walls
    bpy.ops.ed.redo()
    assert state() == after


def test_a_mesh_that_the_artist_changed_is_never_built_again(bpy, flat, layout, select):
    flat[1].data.vertices[0].co.z -= 0.5
    mine = world(flat[1])
    flat[0].roomwright.thickness = flat[1].roomwright.thickness = 0.4
    assert len(layout().walls) == 4
    np.testing.assert_array_equal(world(flat[1]), mine)
    select(flat[1])
    bpy.ops.roomwright.rebuild()
    assert layout().walls[1].thickness == pytest.approx(0.4)


def test_parents_and_negative_scale_are_respected(bpy, flat, having, layout):
    parent = bpy.data.objects.new("building", None)
    bpy.context.scene.collection.objects.link(parent)
    for obj in (*flat, *having("FLOOR")):
        obj.parent = parent
    parent.scale, parent.rotation_euler.z, parent.location = (-2, 1, 1.2), math.pi / 2, (10, 0, 3)
    south, east, *_ = layout().walls
    assert (*south.a, *south.b, south.z, south.height) == pytest.approx((10, 0, 10, -14, 3, 3), abs=1e-4)
    assert (south.thickness, east.thickness) == pytest.approx((0.2, 0.4))
    assert volume(flat[0]) == pytest.approx(0.2 * (14 * 3 - 2.4 * 1.2), abs=1e-3)
    flat[0].roomwright.end = 10, -15
    assert layout().walls[1].a == pytest.approx((10, -15), abs=1e-4)


def test_a_scene_in_centimetres_gets_and_gives_true_sizes(bpy, flat_file, having, layout, module):
    bpy.context.scene.unit_settings.scale_length = 0.01
    bpy.ops.roomwright.parse(filepath=str(flat_file))
    assert having("WALL")[0].dimensions[:] == pytest.approx((720, 20, 250))
    assert layout().walls[0].length == pytest.approx(7)
    bpy.context.scene.unit_settings.length_unit = "CENTIMETERS"
    assert module("ui.overlay").length_text(7.25) == "725 cm"
    bpy.context.scene.unit_settings.system = "IMPERIAL"
    assert module("ui.overlay").length_text(3.2004).startswith("10' 6")


def test_modifiers_and_instances_reach_the_backend(bpy, module):
    bpy.ops.mesh.primitive_cube_add(size=1)
    cube, source = bpy.context.object, bpy.data.collections.new("kit")
    cube.modifiers.new("row", "ARRAY").count = 3
    source.objects.link(cube)
    bpy.ops.object.collection_instance_add(collection="kit", location=(0, 5, 0))
    bpy.ops.object.text_add()
    first, second, text = sorted(module("scene.reading").geometry(lambda obj: True).parts, key=lambda part: part.name)
    assert len(first.mesh.faces) == len(second.mesh.faces) == 36 and len(text.mesh.faces)
    assert sorted(part.pose[1, 3] for part in (first, second)) == [0, 5]


def test_an_export_holds_the_edits_at_their_exact_survey_position(bpy, flat_file, having, tmp_path):
    east, north = 512_345.678, 5_412_345.321
    moved = flat_file.read_text()
    for axis, shift in (("x", east), ("y", north)):
        for value in "0123457":
            moved = moved.replace(f"_{axis}={value},", f"_{axis}={int(value) + shift:.3f},")
    flat_file.write_text(moved)
    bpy.ops.roomwright.parse(filepath=str(flat_file))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "site.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "site.blend"))
    assert having("WALL")[0].location.length < 10
    having("WALL")[0].roomwright.height = 3.1
    bpy.ops.roomwright.export(filepath="//site.txt")
    first = dict(field.split("=") for field in (tmp_path / "site.txt").read_text().splitlines()[0].split(", ")[1:])
    assert [float(first[name]) for name in ("a_x", "a_y", "height")] == pytest.approx([east, north, 3.1], abs=1e-4)


def test_a_failed_export_leaves_the_old_file(bpy, flat, tmp_path):
    (tmp_path / "plan.doc").write_text("mine")
    with pytest.raises(RuntimeError, match="suffix"):
        bpy.ops.roomwright.export(filepath=str(tmp_path / "plan.doc"))
    with pytest.raises(RuntimeError, match="Choose another place"):
        bpy.ops.roomwright.export(filepath=str(tmp_path / "missing" / "plan.txt"))
    assert (tmp_path / "plan.doc").read_text() == "mine"


def test_a_saved_file_stays_editable_and_opens_without_the_add_on(bpy, flat, having, state, tmp_path):
    before, path = state(), str(tmp_path / "flat.blend")
    bpy.ops.wm.save_as_mainfile(filepath=path)
    bpy.ops.preferences.addon_disable(module="bl_ext.user_default.roomwright")
    try:
        bpy.ops.wm.open_mainfile(filepath=path)
        assert state() == before
    finally:
        bpy.ops.preferences.addon_enable(module="bl_ext.user_default.roomwright")
    bpy.ops.wm.open_mainfile(filepath=path)
    assert bpy.context.scene.roomwright.version == 1
    bpy.data.objects["wall.004"].location.x = 5
    assert areas(having) == pytest.approx([6, 15])


def test_an_excluded_collection_is_left_as_it_is(bpy, flat, having, tmp_path):
    shapes = [wall.data.roomwright.shape for wall in flat]
    bpy.context.view_layer.layer_collection.children["flat"].exclude = True
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "flat.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "flat.blend"))
    assert [wall.data.roomwright.shape for wall in having("WALL")] == shapes


def test_objects_of_a_later_format_are_left_alone(flat, layout):
    flat[0].roomwright.version, mine = 2, world(flat[0])
    flat[0].roomwright.height = 4
    assert len(layout().walls) == 4
    np.testing.assert_array_equal(world(flat[0]), mine)


def test_every_operator_has_a_tooltip(bpy):
    names = dir(bpy.ops.roomwright)
    assert {"parse", "extend", "refine", "cancel"} <= set(names)
    assert all(len(getattr(bpy.ops.roomwright, name).get_rna_type().description) > 20 for name in names)
