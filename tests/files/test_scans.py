"""Every scan format gives the same points, and every damaged file one sentence."""

import json

import laspy
import numpy as np
import pye57
import pytest
import trimesh
from plyfile import PlyData, PlyElement
from pypcd4 import Encoding, PointCloud

from roomwright import files
from roomwright.core.errors import InputError
from roomwright.core.scene import Scene

RNG = np.random.default_rng(0)
POINTS = (RNG.random((50, 3)) * [5, 4, 2.5] + [512_345, 4_320_978, -1]).round(3)
COLOURS = RNG.integers(0, 256, (50, 3), np.uint8)
TRIANGLE = {"vertices": [[0, 0, 0], [9, 0, 0], [0, 9, 0]], "faces": [[0, 1, 2]]}


def rows(form="{} {} {} {} {} {}"):
    return [
        form.format(*(f"{v:.3f}" for v in p), *c, n=n) for n, (p, c) in enumerate(zip(POINTS, COLOURS, strict=True))
    ]


def write_las(path):
    las = laspy.create(point_format=2)
    las.header.offsets, las.header.scales = POINTS.min(0), [0.001] * 3
    las.x, las.y, las.z = POINTS.T
    las.red, las.green, las.blue = COLOURS.T.astype(np.uint16) * 257
    las.write(path)


def write_e57(path):
    """Two scans, each in a frame of its own."""
    with pye57.E57(str(path), "w") as file:
        for part, quaternion, back in (
            (slice(20), [1, 0, 0, 0], [1, 1, 1]),
            (slice(20, 50), [0, 0, 0, 1], [-1, -1, 1]),
        ):
            local = (POINTS[part] - POINTS[0]) * back
            data = {f"cartesian{axis}": column.copy() for axis, column in zip("XYZ", local.T, strict=True)}
            data |= {f"color{c}": v.copy() for c, v in zip(("Red", "Green", "Blue"), COLOURS[part].T, strict=True)}
            file.write_scan_raw(data, rotation=np.array(quaternion, float), translation=POINTS[0])


def write_pcd(path, encoding=Encoding.BINARY_COMPRESSED):
    columns = [*POINTS.T, PointCloud.encode_rgb(COLOURS)]
    PointCloud.from_points(columns, ("x", "y", "z", "rgb"), (np.float64,) * 3 + (np.float32,)).save(path, encoding)


def write_text_ply(path):
    properties = [f"property float {axis}" for axis in "xyz"] + [
        f"property uchar {c}" for c in ("red", "green", "blue")
    ]
    path.write_text(
        "\r\n".join(["ply", "format ascii 1.0", "element vertex 50", *properties, "end_header", *rows(), ""])
    )


def write_ptx(path):
    head = ["51", "1", "0 0 0", "1 0 0", "0 1 0", "0 0 1", "0 1 0 0", "-1 0 0 0", "0 0 1 0", "10 0 0 1"]
    lines = [
        f"{y:.3f} {10 - x:.3f} {z:.3f} 0.5 {r} {g} {b}" for (x, y, z), (r, g, b) in zip(POINTS, COLOURS, strict=True)
    ]
    path.write_text("\n".join([*head, "0 0 0 0.5 0 0 0", *lines]))


def text(lines, newline="\n", encoding="utf-8"):
    return lambda path: path.write_bytes((newline.join(lines) + newline).encode(encoding))


def commas(lines):
    return [line.replace(".", ",") for line in lines]


WRITERS = {
    "binary.ply": lambda path: files.write(Scene(points=POINTS, colours=COLOURS), path),
    "text.ply": write_text_ply,
    "a.las": write_las,
    "a.laz": write_las,
    "a.e57": write_e57,
    "compressed.pcd": write_pcd,
    "binary.pcd": lambda path: write_pcd(path, Encoding.BINARY),
    "a.ptx": write_ptx,
    "a.pts": text(["50", *rows("{} {} {} -1200 {} {} {}")]),
    "a.xyz": text(rows()),
    "points.txt": text(rows("{}\t{}\t{}\t{}\t{}\t{}")),
    "numbered.csv": text(rows("{n},{},{},{},{},{},{}")),
    "reordered.csv": text(["Name,Northing (m),Easting (m),Z,R,G,B", *rows("P{n},{1},{0},{2},{3},{4},{5}")]),
    "cloudcompare.asc": text(["//X Y Z R G B", "50", *rows()]),
    "decimal-commas.xyz": text(commas(rows())),
    "EXCEL.CSV": text(
        ["Flat 3, survey", "", "x;y;z;r;g;b", *commas(rows("{};{};{};{};{};{}")), ";;;;;", ""], "\r\n", "utf-8-sig"
    ),
    "quoted.csv": text([line.replace(".", ",") for line in rows('"{}","{}","{}",{},{},{}')]),
}


@pytest.mark.parametrize("name", WRITERS)
def test_survey_coordinates_and_colours_come_back_exactly(name, tmp_path):
    WRITERS[name](tmp_path / name)
    scene = files.read(tmp_path / name)
    np.testing.assert_allclose(scene.points, POINTS, rtol=0, atol=1e-5)
    np.testing.assert_array_equal(scene.colours, COLOURS)
    assert not scene.notes


@pytest.mark.parametrize("name", [name for name in WRITERS if name.split(".")[1] in "ply las laz e57 pcd ptx pts"])
def test_a_file_cut_in_half_is_refused(name, tmp_path):
    path = tmp_path / name
    WRITERS[name](path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match="cut off"):
        files.read(path)


@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith((".laz", ".e57"))])
def test_mangled_files_give_finite_points_or_an_input_error(name, tmp_path):
    path, rng = tmp_path / name, np.random.default_rng(1)
    WRITERS[name](path)
    whole = np.frombuffer(path.read_bytes(), np.uint8)
    for _ in range(12):
        mangled = whole.copy()
        mangled[rng.integers(len(whole), size=4)] = rng.choice(list(b'09-.,;e \n\xff"'), 4)
        path.write_bytes(mangled.tobytes())
        try:
            assert np.isfinite(files.read(path).points).all()
        except InputError as error:
            assert name in str(error) and "\n" not in str(error)


@pytest.mark.parametrize("suffix", files.READERS)
def test_empty_and_foreign_files_are_refused_by_name(suffix, tmp_path):
    path = tmp_path / f"scan{suffix}"
    for content, cause in (
        (b"", "empty"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, path.name),
        (b"Hello\n", path.name),
    ):
        path.write_bytes(content)
        with pytest.raises(InputError, match=cause):
            files.read(path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.ply", "ply\nformat binary_little_endian 1.0\nelement vertex {n}\nproperty float x\nend_header\n"),
        ("b.ply", "ply\nformat ascii 1.0\nelement vertex {n}\nproperty float x\nend_header\n1\n"),
        ("a.pts", "{n}\n1 2 3\n"),
        ("a.pcd", "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH {n}\nHEIGHT 1\nPOINTS {n}\nDATA binary\n"),
        ("a.ptx", "{n}\n1\n"),
    ],
)
def test_a_header_that_claims_90_billion_points_is_refused(name, content, tmp_path):
    (tmp_path / name).write_text(content.format(n=90_000_000_000))
    with pytest.raises(InputError, match="90,000,000,000 points"):
        files.read(tmp_path / name)


def test_nan_rows_are_skipped_and_counted(tmp_path):
    text(["nan nan nan 0 0 0", *rows(), "1 inf 2 0 0 0"])(tmp_path / "a.xyz")
    scene = files.read(tmp_path / "a.xyz")
    assert len(scene.points) == len(scene.colours) == 50
    assert "Skipped 2 points" in scene.notes[0]
    text(["nan nan nan"] * 9)(tmp_path / "a.xyz")
    with pytest.raises(InputError, match="NaN"):
        files.read(tmp_path / "a.xyz")


def test_numbers_spelled_another_way_are_refused_and_not_lost(tmp_path):
    text(["x,y,z", *["1.5,2.5,3.5", "1.5,2.5,(3.5)"] * 9])(tmp_path / "a.csv")
    with pytest.raises(InputError, match=r"'\(3.5\)' in column 3"):
        files.read(tmp_path / "a.csv")


@pytest.mark.parametrize("as_text", [False, True])
def test_ply_polygons_become_triangles(as_text, tmp_path):
    vertices = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (2, 0, 0)], [(axis, "f4") for axis in "xyz"])
    faces = np.array([([0, 1, 2, 3],), ([1, 4, 2],)], [("vertex_indices", "O")])
    PlyData([PlyElement.describe(vertices, "vertex"), PlyElement.describe(faces, "face")], as_text).write(
        tmp_path / "a.ply"
    )
    assert files.read(tmp_path / "a.ply").parts[0].mesh.faces.tolist() == [[0, 1, 2], [0, 2, 3], [1, 4, 2]]


def test_faint_splats_are_left_out(tmp_path):
    fields = [(name, "f4") for name in ("x", "y", "z", "f_dc_0", "f_dc_1", "f_dc_2", "opacity")]
    splats = np.array([(1, 2, 3, 9, 0, -9, 4), (4, 5, 6, 0, 0, 0, -4)], fields)
    PlyData([PlyElement.describe(splats, "vertex")]).write(tmp_path / "a.ply")
    scene = files.read(tmp_path / "a.ply")
    assert (scene.points.tolist(), scene.colours.tolist()) == ([[1, 2, 3]], [[255, 128, 0]])


@pytest.mark.parametrize(
    "uri", ["../outside.bin", "{folder}/outside.bin", "file://{folder}/outside.bin", "own%20data.bin"]
)
def test_a_gltf_reads_only_from_its_own_folder(uri, tmp_path):
    exported = trimesh.exchange.gltf.export_gltf(trimesh.creation.icosphere(1).scene(), merge_buffers=True)
    tree = json.loads(exported["model.gltf"])
    (tmp_path / "own").mkdir()
    for path in (tmp_path / "outside.bin", tmp_path / "own" / "own data.bin"):
        path.write_bytes(exported[tree["buffers"][0]["uri"]])
    tree["buffers"][0]["uri"] = uri.format(folder=tmp_path.as_posix())
    (tmp_path / "own" / "a.gltf").write_text(json.dumps(tree))
    if uri.startswith("own"):
        assert len(files.read(tmp_path / "own" / "a.gltf").parts[0].mesh.faces) == 80
    else:
        with pytest.raises(InputError, match="own folder"):
            files.read(tmp_path / "own" / "a.gltf")


def test_other_programs_files_are_read(shared_data):
    counts = {path.name: len(files.read(path).points) for path in (shared_data / "formats").iterdir()}
    assert counts["simple.las"] == counts["simple.laz"] == counts["simple.copc.laz"] == counts["autzen-utm.pcd"] == 1065
    assert (counts["bunnyInt32.e57"], counts["test.pts"], counts["multiple-and-transform.ptx"]) == (30571, 19, 8)
    assert files.read(shared_data / "formats" / "utm17_space.pcd").points[0].tolist() == [289814.15, 4320978.61, 170.76]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bom.obj", b"\xef\xbb\xbfv 0 0 0\r\nv 9 0 0\r\nv 0 9 0\r\n# K\xfcche\r\nmtllib ../a.mtl\r\nf 1 2 3\r\n"),
        ("text.stl", trimesh.exchange.stl.export_stl_ascii(trimesh.Trimesh(**TRIANGLE)).encode()),
        ("binary.stl", trimesh.exchange.stl.export_stl(trimesh.Trimesh(**TRIANGLE))),
    ],
    ids=["obj", "text stl", "binary stl"],
)
def test_obj_and_stl_meshes_keep_their_axes(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    mesh = files.read(tmp_path / name).parts[0].placed()
    assert mesh.vertices[mesh.faces[0]].tolist() == TRIANGLE["vertices"]


def test_point_clouds_in_obj_and_glb(tmp_path):
    (tmp_path / "a.obj").write_text("v 1 2 3 1 0 0\nv 4 5 6 0 1 0\n")
    trimesh.PointCloud([[1, 3, -2], [4, 6, -5]], [[255, 0, 0], [0, 255, 0]]).export(tmp_path / "a.glb")
    for scene in map(files.read, tmp_path.iterdir()):
        assert (scene.points.tolist(), scene.colours.tolist()) == ([[1, 2, 3], [4, 5, 6]], [[255, 0, 0], [0, 255, 0]])
