"""One plain colour for each Part.kind, shared by Blender, the exports and the pictures."""

SRGB: dict[str, str] = {
    "": "c9c4bc",
    "wall": "ece8e1",
    "ceiling": "f5f3ef",
    "floor": "c9a883",
    "frame": "fbfaf7",
    "door": "a9794f",
    "glass": "bfdcea",
    "block": "b4b9c2",
    "marker": "ff7a1a",
    "bed": "8fa6c4",
    "nightstand": "9c7350",
    "wardrobe": "b08d66",
    "sofa": "5f8a86",
    "armchair": "d09a4e",
    "chair": "b5624a",
    "stool": "b5624a",
    "table": "8a6242",
    "cabinet": "9fb09a",
    "bookcase": "7d5a3e",
    "fridge": "d5d9dd",
    "stove": "6c7076",
    "washbasin": "e9f0f3",
    "toilet": "e9f0f3",
    "bath": "e9f0f3",
    "desk": "96704c",
}
GLASS_ALPHA = 0.3


def srgb(kind: str) -> tuple[int, int, int]:
    """The colour as bytes, for pictures and vertex colours. An unknown kind is grey."""
    red, green, blue = bytes.fromhex(SRGB.get(kind, SRGB[""]))
    return red, green, blue


def colour(kind: str) -> tuple[float, float, float, float]:
    """Linear RGBA, as Blender's materials and glTF's baseColorFactor take it."""
    red, green, blue = (((byte / 255 + 0.055) / 1.055) ** 2.4 for byte in srgb(kind))
    return red, green, blue, GLASS_ALPHA if kind == "glass" else 1.0
