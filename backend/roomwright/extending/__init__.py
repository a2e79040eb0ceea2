"""Extend: context -> known cells -> plan -> walls and openings -> blocks."""
