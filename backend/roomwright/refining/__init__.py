"""Refine: blocks become furniture."""
