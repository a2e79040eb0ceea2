"""Seeded buildings, furniture and scans, for training data and demo input only."""
