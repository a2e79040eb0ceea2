"""A piece of furniture and the hidden block that it fills."""

from collections import Counter

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ..core.errors import InputError
from . import editing, objects, reading
from .objects import role


def tie(piece: Object, block: Object, matrix: Matrix) -> None:
    """Notes which block a piece fills, given the block's world matrix."""
    unscaled = matrix @ Matrix.Diagonal((*block.scale, 1.0)).inverted_safe()
    piece.roomwright.block = block
    piece.roomwright.to_block = (piece.matrix_world.inverted_safe() @ unscaled).transposed()


def all_pieces() -> list[Object]:
    return [obj for obj in bpy.context.scene.objects if role(obj) == "PIECE"]


def own_block(piece: Object, users: Counter) -> Object:
    """The piece's block, moved to where the piece is. A piece that shares its block, or has lost it, gets a new one."""
    cube, home, pinned = piece.roomwright.block, piece.users_collection[0], objects.pinned(piece)
    if cube and users[cube] == 1 and bpy.context.view_layer.objects.get(cube.name):
        matrix = reading.block_matrix(piece)
        if cube.hide_viewport or not np.allclose(matrix, cube.matrix_world, atol=1e-5):
            objects.place(cube, matrix)
    else:
        if not (block := reading.block_of(piece, 0)):
            raise InputError(f"'{piece.name}' is tilted. Stand it upright first.")
        users[cube] -= 1
        cube = editing.new_block(block, home)
    objects.pin(cube, pinned)
    tie(piece, cube, cube.matrix_world)
    return cube


def take_over(old: Object, new: Object) -> None:
    """The old object gets the new mesh, so that its name, modifiers, children and materials stay."""
    pinned, data = objects.pinned(old), old.data
    data.use_fake_user |= objects.remodelled(old)
    if old.roomwright.kind == new.roomwright.kind and data.materials:
        new.data.materials[0] = data.materials[0]
    elif old.name.partition(".")[0] == old.roomwright.kind:
        new.name, old.name = "replaced", new.roomwright.kind
    old.data = new.data
    old.roomwright.kind = new.roomwright.kind
    objects.place(old, new.matrix_world)
    objects.pin(old, pinned)
    if not data.users:
        bpy.data.meshes.remove(data)
