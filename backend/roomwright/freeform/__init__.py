"""Free-form geometry: Refine and Extend on distance fields, with no walls or blocks assumed."""
