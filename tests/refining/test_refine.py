import math
from dataclasses import replace

import numpy as np
import pytest
import torch
import trimesh

from roomwright.core.errors import Cancelled, InputError
from roomwright.core.layout import KINDS, USUAL_SIZE, Block, Layout, Wall
from roomwright.core.scene import Scene
from roomwright.refining import job, sampling
from roomwright.refining.lattice import SIZES
from roomwright.refining.sampling import Design
from roomwright_models import storage
from roomwright_models.piece import PieceTree

CHAIR = Block(7, "chair", (1, 2, 0), USUAL_SIZE["chair"])
BOXY = ("cabinet", "wardrobe", "bookcase", "nightstand", "fridge", "stove", "table", "desk")


def scene_of(*blocks, walls=()):
    return Scene(Layout(walls, blocks=tuple(replace(block, id=i) for i, block in enumerate(blocks))))


def solid(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)


def same(a, b):
    return np.array_equal(a.mesh.vertices, b.mesh.vertices) and np.array_equal(a.mesh.faces, b.mesh.faces)


@pytest.fixture(scope="module")
def every_kind():
    scene = scene_of(*(Block(0, kind, (3.0 * i, 1, 0.5), USUAL_SIZE[kind], 0.4 * i) for i, kind in enumerate(KINDS)))
    return {block.kind: (block, part) for block, part in zip(scene.layout.blocks, job.refine(scene).parts, strict=True)}


@pytest.mark.parametrize("kind", KINDS)
def test_a_block_becomes_one_closed_outward_body_that_fills_it(every_kind, kind):
    block, part = every_kind[kind]
    mesh, (width, depth, height) = solid(part.mesh), block.size
    assert (part.kind, part.block) == (kind, block.id) and part.pose == pytest.approx(block.pose)
    assert mesh.is_volume and mesh.body_count == 1 and 12 < len(mesh.faces) <= job.TRIANGLES
    assert mesh.bounds == pytest.approx(np.array([(-width / 2, -depth / 2, 0), (width / 2, depth / 2, height)]))
    assert part.mesh.uvs.shape == (len(mesh.faces), 3, 2)


def test_furniture_of_boards_is_flat(every_kind):
    meshes = [solid(every_kind[kind][1].mesh) for kind in BOXY]
    shares = [m.area_faces[np.abs(m.face_normals).max(1) > math.cos(math.radians(1))].sum() / m.area for m in meshes]
    assert min(shares) > 0.7 and np.median(shares) > 0.9


@pytest.mark.parametrize("kind", ["chair", "sofa", "armchair", "bed", "toilet"])
def test_a_piece_faces_its_front(every_kind, kind):
    block, part = every_kind[kind]
    assert part.mesh.vertices[part.mesh.vertices[:, 2] > 0.9 * block.size[2], 1].min() > 0


@pytest.mark.parametrize("kind", ["chair", "table"])
def test_chairs_and_tables_stand_steadily(kind):
    blocks = [Block(0, kind, (20.0 * i, 0, 0), USUAL_SIZE[kind]) for i in range(4)]
    for part in job.refine(scene_of(*blocks), seed=3).parts:
        feet = part.mesh.vertices[part.mesh.vertices[:, 2] < 0.01, :2] / USUAL_SIZE[kind][:2]
        assert (feet.min(0) < -0.2).all() and (feet.max(0) > 0.2).all()


def test_like_blocks_in_a_room_share_a_mesh_and_other_rooms_get_their_own():
    wider = replace(CHAIR, base=(1, 3, 0), size=(0.48, 0.5, 0.88))
    blocks = CHAIR, replace(CHAIR, base=(2, 2, 0), angle=2), wider, replace(CHAIR, base=(4, 2, 0))
    first, twin, stretched, beyond = job.refine(scene_of(*blocks, walls=(Wall(0, (3, -9), (3, 9)),))).parts
    assert twin.mesh is first.mesh and beyond.mesh is not first.mesh
    assert stretched.mesh.vertices == pytest.approx(first.mesh.vertices * (0.48 / 0.45, 1, 1))


def test_a_seed_repeats_and_seeds_give_different_designs():
    parts = [job.refine(scene_of(CHAIR), seed).parts[0] for seed in (0, 0, 1, 2, -3, 2**70 + 4)]
    assert same(parts[0], parts[1])
    assert len({round(solid(part.mesh).area, 2) for part in parts}) >= 3


def test_an_unnamed_block_comes_back_with_a_kind_and_its_back_to_the_wall():
    box = Block(0, "", (0.36, 0, 0), (0.6, 1.6, 2.1))
    result = job.refine(scene_of(box, CHAIR, walls=(Wall(0, (0, -3), (0, 3)),)))
    (block,) = result.layout.blocks
    assert (block.id, block.kind, block.size) == (0, "wardrobe", (1.6, 0.6, 2.1))
    assert block.angle == pytest.approx(math.pi / 2) and result.parts[0].pose == pytest.approx(block.pose)


@pytest.mark.parametrize("side", [-1, 1])
def test_a_corner_sofas_long_seat_goes_to_the_wall(side):
    wall = Wall(0, (1.4 * side, -3), (1.4 * side, 3))
    mesh = solid(job.refine(scene_of(Block(0, "sofa", (0, 0, 0), (2.5, 1.7, 0.85)), walls=(wall,))).parts[0].mesh)
    assert mesh.is_volume and (mesh.vertices[mesh.vertices[:, 1] < -0.5, 0] * side > 0).all()


def test_a_kitchen_sink_is_a_unit_and_never_a_pedestal():
    for part in job.refine(
        scene_of(*(Block(0, "washbasin", (20.0 * i, 0, 0), (0.6, 0.6, 0.9)) for i in range(4)))
    ).parts:
        assert solid(part.mesh).volume > 0.6 * 0.6 * 0.6 * 0.9


def test_a_table_that_is_deeper_than_wide_gets_the_same_design_turned():
    wide, deep = job.refine(scene_of(*(Block(0, "table", (0, 0, 0), s) for s in ((2, 1, 0.75), (1, 2, 0.75))))).parts
    assert deep.mesh.vertices == pytest.approx(wide.mesh.vertices[:, [1, 0, 2]] * (-1, 1, 1))
    assert solid(deep.mesh).is_volume


def test_the_budget_holds_in_blocks_of_any_size():
    blocks = [Block(0, "sofa", (0, 0, 0), size) for size in ((0.1, 0.1, 3.5), (3.5, 3.5, 0.1))]
    for block, part in zip(blocks, job.refine(scene_of(*blocks), triangles=200).parts, strict=True):
        assert len(part.mesh.faces) <= 200 and solid(part.mesh).extents == pytest.approx(block.size)


def test_a_thousand_rooms_need_few_designs():
    scene = scene_of(*(replace(CHAIR, base=(20.0 * (i % 40), 20.0 * (i // 40), 0)) for i in range(1000)))
    reports = []
    result = job.refine(scene, report=lambda *report: reports.append(report))
    assert len(result.parts) == 1000 and result.stats["meshes"] == job.VARIANTS
    fractions = [fraction for fraction, _, _ in reports]
    assert fractions == sorted(fractions) and fractions[-1] == 1
    assert any(preview and preview.parts for _, _, preview in reports)


def test_it_can_be_cancelled():
    def cancel(fraction, stage, preview):
        if fraction:
            raise Cancelled

    with pytest.raises(Cancelled):
        job.refine(scene_of(CHAIR), report=cancel)


@pytest.mark.parametrize(
    ("blocks", "options", "cause"),
    [
        ([replace(CHAIR, size=(0.5, 0.5, 0), name="Flat one")], {}, "'Flat one' has no volume"),
        ([replace(CHAIR, base=(math.nan, 0, 0))], {}, "finite"),
        ([replace(CHAIR, kind="throne")], {}, "no kind 'throne'"),
        ([CHAIR], {"triangles": 3}, "at least 12"),
        ([CHAIR], {"style": "no such"}, "no style"),
        ([CHAIR] * (job.MOST_BLOCKS + 1), {}, "at most"),
    ],
)
def test_bad_input_is_refused_with_its_cause(blocks, options, cause):
    with pytest.raises(InputError, match=cause):
        job.refine(Scene(Layout(blocks=tuple(blocks))), **options)


def test_a_batch_that_runs_out_of_memory_is_retried_smaller(monkeypatch):
    model = storage.ready(PieceTree, storage.shipped("piece"))
    fill = model.fill

    def small_device(sorts, *rest):
        if len(sorts) > 1:
            raise torch.OutOfMemoryError
        return fill(sorts, *rest)

    monkeypatch.setattr(model, "fill", small_device)
    designs = [Design("table", SIZES["table"][0], (seed,)) for seed in range(3)]
    assert {design for design, field in sampling.sample(model, designs) if field is not None} == set(designs)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_fills_blocks_as_the_cpu_does():
    designs = [Design(kind, SIZES[kind][0], (0,)) for kind in KINDS]
    models = [storage.load(PieceTree, storage.shipped("piece"), torch.device(name)) for name in ("cpu", "cuda")]
    cpu, cuda = (sampling.coverages(model, designs, 0) > 0.5 for model in models)
    # Rounding can tip a sample that is near two designs into the other.
    assert np.median((cpu & cuda).sum((1, 2, 3)) / (cpu | cuda).sum((1, 2, 3))) > 0.97
    assert sum(field is not None for _, field in sampling.sample(models[1], designs)) == len(designs)
