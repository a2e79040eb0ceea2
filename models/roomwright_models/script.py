"""The parser's language: its tokens, its grammar, and the way between tokens and numbers.

A script is START, then PART, a command and its fields for each primitive, then STOP. Walls come first, then
openings, then boxes. Each token fills a slot, and the grammar says which tokens a slot allows and which slot is next.
"""

import math
from collections import Counter

import torch
from torch import Tensor

BIN = 0.05  # m
NUMBERS = 256
TILE = BIN * NUMBERS  # m: a script describes a square of this side
KINDS = 16
FIRST_KIND = NUMBERS
START, STOP, PART, WALL, DOOR, WINDOW, BOX = range(NUMBERS + KINDS, NUMBERS + KINDS + 7)
VOCABULARY = 280
SWEEP = 0.37  # primitives are written in order of x + SWEEP * y, so that no two on one axis tie
TOLERANCE = 2  # bins within which two numbers agree: the paper's tau
LOOSENESS = 16  # times as many for a size or an angle, on which little that follows depends

# For each field: its unit, what is added to its count of units, and how many tokens it may take from there.
_PLACE, _SIZE, _KIND = (BIN, -0.5, NUMBERS), (BIN, 0, 160), (1, FIRST_KIND, KINDS)
_ANGLE = (math.tau / 72, 9, 72)  # the offset keeps the axes away from where the angle wraps
FIELDS = {
    WALL: (_PLACE, _PLACE, _PLACE, _PLACE, _SIZE, (0.02, 0, 32)),  # ax, ay, bx, by, height, thickness
    DOOR: (_PLACE, _PLACE, _SIZE, _SIZE, _SIZE),  # x, y, width, sill, top
    WINDOW: (_PLACE, _PLACE, _SIZE, _SIZE, _SIZE),
    BOX: (_PLACE, _PLACE, _KIND, _ANGLE, _SIZE, _SIZE, _SIZE, _SIZE),  # x, y, kind, angle, width, depth, height, z
}
WIDEST = max(map(len, FIELDS.values()))
END_SLOT, PART_SLOT, COMMAND_SLOT = range(3)


def _grammar() -> tuple[Tensor, Tensor, Tensor]:
    slots = 3 + sum(map(len, FIELDS.values()))
    allowed = torch.zeros(slots, VOCABULARY, dtype=torch.bool)
    following = torch.full((slots, VOCABULARY), END_SLOT)
    back = torch.zeros(slots, dtype=torch.long)
    allowed[END_SLOT, STOP] = allowed[PART_SLOT, STOP] = allowed[PART_SLOT, PART] = True
    following[END_SLOT, START], following[PART_SLOT, PART] = PART_SLOT, COMMAND_SLOT
    slot = 3
    for command, fields in FIELDS.items():
        allowed[COMMAND_SLOT, command], following[COMMAND_SLOT, command] = True, slot
        for index, field in enumerate(fields):
            allowed[slot, FIRST_KIND * (field is _KIND) :][: field[2]] = True
            following[slot] = slot + 1 if index + 1 < len(fields) else PART_SLOT
            back[slot] = index - 2 if command == WALL and index >= 3 else index
            slot += 1
    return allowed, following, back


# ALLOWED[slot, token]. FOLLOWING[slot, token] is the next slot. BACK[slot] is how many tokens back the primitive's
# latest whole point starts, or 0 if it has none yet.
ALLOWED, FOLLOWING, BACK = _grammar()
MASKS, MASK_OF_SLOT = ALLOWED.unique(dim=0, return_inverse=True)  # Many slots allow the same tokens.
# For each slot, 1 if it holds a point's x, 2 if its y, and else 0.
AXIS = torch.tensor([0] * 3 + [(1 + i % 2) * (f is _PLACE) for fields in FIELDS.values() for i, f in enumerate(fields)])
STEERS = (AXIS > 0) | (torch.arange(len(AXIS)) <= COMMAND_SLOT)  # the slots that what follows depends on most
FIRST_BOX_SLOT = int(FOLLOWING[COMMAND_SLOT, BOX])


def agree(first: Tensor, second: Tensor, loosely: Tensor | bool = False) -> Tensor:
    tolerance = TOLERANCE * (1 + (LOOSENESS - 1) * loosely)
    return (first - second).abs() <= tolerance * (torch.maximum(first, second) < NUMBERS)


def tables(device: torch.device) -> Tensor:
    """(commands, 4, WIDEST): each field's unit, offset, count of tokens and slot. Absent fields count 0."""
    table = torch.zeros(len(FIELDS), 4, WIDEST)
    table[:, 0] = 1
    for command, fields in FIELDS.items():
        first = int(FOLLOWING[COMMAND_SLOT, command])
        table[command - WALL, :, : len(fields)] = torch.tensor([(*f, first + i) for i, f in enumerate(fields)]).T
    return table.to(device)


def write(commands: Tensor, values: Tensor, table: Tensor, length: int) -> tuple[Tensor, Tensor]:
    """(batch, rows) commands, 0 for none, and (batch, rows, WIDEST) values -> tokens and slots, padded with STOP."""
    unit, offset, count, slot = table[(commands - WALL).clamp(min=0)].unbind(2)
    bins = (values / unit + offset).round()
    bins = torch.where(offset == _ANGLE[1], bins % _ANGLE[2], bins.clamp(min=0))
    bins = torch.where(offset == FIRST_KIND, bins, torch.minimum(bins, count - 1))
    heads = torch.stack([torch.full_like(commands, PART), commands], -1)
    head_slots = torch.stack([torch.full_like(commands, PART_SLOT), torch.full_like(commands, COMMAND_SLOT)], -1)
    used = (torch.cat([heads > 0, count > 0], -1) & (commands > 0)[..., None]).flatten(1)
    place = torch.where(used, used.cumsum(1), length).clamp(max=length)

    def packed(head: Tensor, body: Tensor, padding: int) -> Tensor:
        empty = head.new_full((len(head), length + 1), padding)
        return empty.scatter(1, place, torch.cat([head, body.long()], -1).flatten(1))

    tokens, slots = packed(heads, bins, STOP), packed(head_slots, slot, END_SLOT)
    slots.scatter_(1, (used.sum(1, keepdim=True) + 1).clamp(max=length), PART_SLOT)
    tokens[:, 0] = START
    return tokens[:, :length], slots[:, :length]


def unrepeated(tokens: list[int]) -> tuple[list[int], bool]:
    """The tokens up to where the script goes round in circles, and whether it does."""
    seen: Counter[tuple[int, ...]] = Counter()
    for at in (i for i, token in enumerate(tokens[:-5]) if token == PART):
        key = tokens[at + 1], *(token // 4 for token in tokens[at + 2 : at + (6 if tokens[at + 1] == WALL else 4)])
        seen[key] += 1
        if seen[key] > 3:
            return tokens[:at], True
    return tokens, False


def read(tokens: list[int]) -> list[tuple[int, list[float]]]:
    """Each whole primitive's command and values."""
    primitives = []
    for at in (i for i, token in enumerate(tokens[:-1]) if token == PART):
        fields = FIELDS[tokens[at + 1]]
        values = [(token - offset) * unit for token, (unit, offset, _) in zip(tokens[at + 2 :], fields, strict=False)]
        if len(values) == len(fields):
            primitives.append((tokens[at + 1], values))
    return primitives
