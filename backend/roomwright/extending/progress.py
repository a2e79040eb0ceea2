"""Progress and previews of one Extend job."""

import math
import time

from ..core.layout import Layout
from ..core.scene import Report, Scene


class Progress:
    """`ends` are the shares at which the plan and the blocks are done."""

    def __init__(self, report: Report, ends: tuple[float, float]) -> None:
        self.report, self.ends, self.share = report, ends, 0.0
        self.began, self.shown, self.told, self.stage = time.monotonic(), -math.inf, -math.inf, ""

    def tell(self, share: float, stage: str, preview: Layout | None = None) -> None:
        self.share, self.stage, self.told = max(self.share, share), stage, time.monotonic()
        self.report(self.share, stage, Scene(preview) if preview else None)
        if preview:
            self.shown = time.monotonic()

    def tick(self) -> None:
        """Called from long loops, so that the job can be cancelled in them."""
        if time.monotonic() - self.told > 0.1:
            self.tell(self.share, self.stage)

    def due(self) -> bool:
        """Whether to show a preview. Each holds everything so far, so they come ever more rarely."""
        now = time.monotonic()
        return now - self.shown > 0.1 * (now - self.began)
