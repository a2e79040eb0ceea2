"""Roomwright: parse scans into rooms, extend scenes, and refine blocks into furniture."""
