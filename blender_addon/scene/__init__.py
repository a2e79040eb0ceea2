"""Blender objects as primitives: reading them, making them, and keeping their meshes current."""
