"""Layouts and meshes through every format that holds them."""

import errno
from dataclasses import replace
from xml.etree import ElementTree

import ezdxf
import ifcopenshell
import ifcopenshell.geom
import ifcopenshell.util.shape
import ifcopenshell.validate
import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from roomwright import files
from roomwright.core.errors import InputError
from roomwright.core.layout import KINDS, Block, Layout, Opening, Wall
from roomwright.core.meshes import block_mesh
from roomwright.core.scene import Part, Scene
from roomwright.files import script

SEEDED = settings(derandomize=True, deadline=None, max_examples=40, database=None)
PLACE, SIZE = st.floats(-5e6, 5e6), st.floats(0.1, 3.5)
NASTY = "<b>&'\"); #1=IFCWALL(\n0\nEOF \\U+0041 %%d \x01 é"
WALL = "make_wall, id=0, a_x=0, a_y=0, a_z=0, b_x=4, b_y=0, b_z=0, height=2.5, thickness=0.1\n"


@st.composite
def layouts(draw):
    x, y, z = draw(PLACE), draw(PLACE), draw(st.floats(-100, 100))
    ends = draw(st.lists(st.tuples(SIZE, SIZE, SIZE, SIZE), min_size=1, max_size=5))
    walls = [Wall(i, (x - a, y - b), (x + c, y + d), z, draw(SIZE), 0.1) for i, (a, b, c, d) in enumerate(ends)]
    kinds = sorted(draw(st.lists(st.sampled_from(["door", "window"]), max_size=4)))
    openings = [Opening(i, kind, i % len(walls), *(draw(SIZE) for _ in range(4))) for i, kind in enumerate(kinds)]
    kinds = draw(st.lists(st.sampled_from(("", *KINDS)), max_size=3))
    blocks = [Block(i, kind, (x, y, z), (draw(SIZE), draw(SIZE), 1.0), draw(SIZE)) for i, kind in enumerate(kinds)]
    return Layout(tuple(walls), tuple(openings), tuple(blocks))


def numbers(layout):
    walls = [(w.id, *w.a, *w.b, w.z, w.height, w.thickness) for w in layout.walls]
    openings = [(o.kind == "door", o.wall, o.along, o.sill, o.width, o.height) for o in layout.openings]
    blocks = [(("", *KINDS).index(b.kind), *b.base, *b.size, b.angle) for b in layout.blocks]
    return [number for row in walls + openings + blocks for number in row]


@SEEDED
@given(layouts(), st.sampled_from([script.to_scenescript, script.to_spatiallm]))
def test_both_languages_keep_a_layout_to_a_millimetre(layout, spell):
    assert numbers(script.from_text(spell(layout)).layout) == pytest.approx(numbers(layout), abs=1e-3, rel=0)


@settings(SEEDED, max_examples=150)
@given(st.data())
def test_mangled_text_gives_a_layout_or_an_input_error(flat, data):
    text = data.draw(st.sampled_from([script.to_scenescript, script.to_spatiallm]))(flat)
    at = data.draw(st.integers(0, len(text)))
    noise = data.draw(st.text("0123456789-e.,=()\n_nax", max_size=6) | st.text(max_size=3))
    try:
        layout = script.from_text(text[:at] + noise + text[at + data.draw(st.integers(0, 9)) :]).layout
    except InputError:
        return
    assert np.isfinite(numbers(layout)).all()


def test_scenescript_is_spelled_as_its_authors_spell_it(flat):
    lines = script.to_scenescript(flat).splitlines()
    assert (
        lines[0] == "make_wall, id=0, a_x=0.0, a_y=0.0, a_z=0.0, b_x=7.0, b_y=0.0, b_z=0.0, height=2.5, thickness=0.2"
    )
    assert lines[5] == (
        "make_door, id=1000, wall0_id=4, wall1_id=4, "
        "position_x=4.0, position_y=1.0, position_z=1.0, width=0.9, height=2.0"
    )
    assert script.to_spatiallm(flat).splitlines()[5] == "door_0=Door(wall_4,4.0,1.0,1.0,0.9,2.0)"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            WALL + "make_door, id=1, wall0_id=7, position_x=1, position_y=0, position_z=1, width=1, height=2",
            "no such wall",
        ),
        (WALL.replace("a_x=0", "a_x=nan"), "line 1 has a_x=nan"),
        (WALL.replace("b_x=4", "b_x=1e6"), "size"),
        (WALL.replace("=2.5", "=2,5"), "line 1"),
        (WALL + WALL, "repeats the id"),
        (WALL[:40], "line 1"),
    ],
)
def test_a_bad_layout_is_refused_with_its_cause(text, cause, tmp_path):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        files.read(tmp_path / "a.txt")


def test_walls_that_end_at_faces_still_close_rooms(flat, tmp_path):
    walls = (*flat.walls[:4], replace(flat.walls[4], a=(4.0, 0.1), b=(4.0, 3.9)))
    files.write(Scene(Layout(walls)), tmp_path / "a.txt")
    areas = sorted(room.area for room in files.read(tmp_path / "a.txt").layout.rooms)
    assert areas == pytest.approx([2.85 * 3.8, 3.85 * 3.8])


def test_json_keeps_everything_and_refuses_a_later_version(flat, tmp_path):
    path, layout = tmp_path / "a.json", flat.moved(0.3, (5e5, 4e6, 9))
    files.write(Scene(layout), path)
    assert files.read(path).layout == layout
    path.write_text(path.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(InputError, match="version 2"):
        files.read(path)


@pytest.mark.parametrize("suffix", files.MESH_SUFFIXES)
def test_meshes_keep_survey_coordinates(suffix, flat, tmp_path):
    files.write(Scene(flat.moved(0, (512_345.678, 4_320_978.123, 0))), tmp_path / f"a{suffix}")
    vertices = np.concatenate([part.placed().vertices for part in files.read(tmp_path / f"a{suffix}").parts])
    assert vertices[vertices[:, 2] > 2.4].max(0) == pytest.approx([512_352.778, 4_320_982.223, 2.5], abs=1e-4, rel=0)


def test_a_glb_has_y_up_named_instances_and_no_box_where_a_piece_stands(flat, tmp_path):
    mesh = block_mesh((0.5, 0.5, 0.05))
    pieces = tuple(Part("piece", mesh, block.pose, "bed", block.id) for block in flat.blocks)
    files.write(Scene(flat, (*pieces, Part("door_marker", mesh, kind="marker"))), tmp_path / "a.glb")
    loaded = trimesh.load_scene(tmp_path / "a.glb")
    names = {name.split(".")[0] for name in loaded.graph.nodes_geometry}
    assert names == {"wall", "floor", "door", "door_leaf", "window", "window_glass", "piece"}
    assert loaded.extents[1] == pytest.approx(2.5)
    assert loaded.graph["piece"][1] == loaded.graph["piece.001"][1]
    visual = loaded.geometry[loaded.graph["piece"][1]].visual
    assert visual.material.name == "bed" and len(visual.uv)


def test_blocks_come_back_from_a_glb_and_walls_stay_meshes(flat, tmp_path):
    short = Wall(9, (9.0, 0.0), (11.0, 0.0), thickness=0.2)
    files.write(Scene(replace(flat, walls=(*flat.walls, short))), tmp_path / "a.glb")
    blocks = files.read(tmp_path / "a.glb").layout.blocks
    assert numbers(Layout(blocks=blocks)) == pytest.approx(numbers(Layout(blocks=flat.blocks)), abs=1e-5)


def test_a_block_is_found_under_a_scaled_and_turned_parent(tmp_path):
    scene, moves = trimesh.Scene(), trimesh.transformations
    scene.graph.update("parent", matrix=moves.rotation_matrix(2.0, [0, 1, 0]) @ moves.scale_matrix(0.5))
    child = moves.translation_matrix([0, 0.9, 0]) @ np.diag([1.0, 1.8, 1.2, 1.0])
    scene.add_geometry(
        trimesh.creation.box().subdivide(), "DiningChair.007", parent_node_name="parent", transform=child
    )
    scene.add_geometry(trimesh.creation.box(), "leaning", transform=moves.rotation_matrix(0.2, [1, 0, 0]))
    scene.add_geometry(trimesh.creation.box((5, 1, 1)), "long")
    scene.add_geometry(trimesh.creation.cylinder(0.5, 1), "round")
    scene.export(tmp_path / "a.glb")
    read = files.read(tmp_path / "a.glb")
    assert {part.name for part in read.parts} == {"leaning", "long", "round"}
    expected = Layout(blocks=(Block(0, "chair", (0, 0, 0), (0.5, 0.6, 0.9), 2.0),))
    assert numbers(read.layout) == pytest.approx(numbers(expected), abs=1e-6)


@pytest.fixture
def house(flat):
    """Two storeys in survey coordinates, with names that try to break out of their formats."""
    upper = flat.moved(0, (0, 0, 2.8))
    layout = Layout(
        flat.walls + tuple(replace(wall, id=wall.id + 10) for wall in upper.walls),
        flat.openings,
        (replace(flat.blocks[0], name=NASTY),),
        (replace(flat.rooms[0], purpose=NASTY), flat.rooms[1], *(replace(r, id=r.id + 10) for r in upper.rooms)),
    )
    return Scene(layout.moved(0.4, (512_345, 4_320_978, 50)))


def test_the_ifc_validates_and_its_openings_cut_their_walls(house, tmp_path):
    files.write(house, tmp_path / "a.ifc")
    model, log = ifcopenshell.open(tmp_path / "a.ifc"), ifcopenshell.validate.json_logger()
    ifcopenshell.validate.validate(model, log, express_rules=True)
    assert log.statements == []
    counts = [len(model.by_type(f"Ifc{kind}")) for kind in ("BuildingStorey", "Wall", "Door", "Window", "Space")]
    assert counts == [2, 10, 1, 1, 4]
    assert model.by_type("IfcFurniture")[0].Name == NASTY
    wall = model.by_type("IfcDoor")[0].FillsVoids[0].RelatingOpeningElement.VoidsElements[0].RelatingBuildingElement
    shape = ifcopenshell.geom.create_shape(ifcopenshell.geom.settings(), wall)
    assert ifcopenshell.util.shape.get_volume(shape.geometry) == pytest.approx((3.8 * 2.5 - 0.9 * 2) * 0.1)
    assert ifcopenshell.util.shape.get_shape_matrix(shape)[:3, 3] == pytest.approx(
        [*house.layout.walls[4].a, 50], abs=1e-4
    )


def test_the_svg_gives_sizes_and_keeps_names_as_text(house, tmp_path):
    files.write(house, tmp_path / "a.svg")
    elements = list(ElementTree.parse(tmp_path / "a.svg").iter())
    texts = [element.text for element in elements if element.tag.endswith("text")]
    assert texts.count("7.20") == texts.count("4.20") == 4
    assert {"14.6 m²", "10.8 m²"} <= set(texts) and any(text.startswith("<b>&") for text in texts)
    assert {element.tag.split("}")[1] for element in elements} == {"svg", "title", "g", "rect", "path", "text"}


def test_the_dxf_audits_and_measures_the_building(house, tmp_path):
    files.write(house, tmp_path / "a.dxf")
    document = ezdxf.readfile(tmp_path / "a.dxf")
    assert not document.audit().has_errors
    dimensions = document.modelspace().query('DIMENSION[layer=="STOREY2-DIMENSIONS"]')
    assert sorted(d.get_measurement() for d in dimensions) == pytest.approx([4.2, 4.2, 7.2, 7.2], abs=1e-3)
    assert document.modelspace().query('TEXT[layer=="STOREY1-FURNITURE"]')[0].plain_text().startswith("<b>&")


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(error, tmp_path):
    def fail(path):
        path.write_text("half")
        raise error

    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(InputError if isinstance(error, OSError) else KeyboardInterrupt):
        files.replace_file(tmp_path / "a.txt", fail)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
