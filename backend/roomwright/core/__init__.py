"""What the add-on and the backend share. Imports numpy only, and itself only by relative imports."""
