"""Parse: level a scan, decode its tiles, and fit the primitives to the points."""
