"""The objects in whole fields."""

from typing import Any

from voxlex.assays.experiment import Experiment, result
from voxlex.core.sample import Study
from voxlex.study.objects import Objects, segment_study


class Segmentation(Experiment):
    command = "segment"

    @result("segment")
    def objects(self) -> Objects:
        return segment_study(self.opened, self.settings, self.executor)

    @property
    def study(self) -> Study:
        return self.objects.study

    @property
    def findings(self) -> dict[str, Any]:
        axes, spacing = self.settings.axes, self.settings.spacing  # A sheet cannot record them.
        flags = [
            axes and f"--axes {axes}",
            spacing and "--spacing " + " ".join(f"{step:g}" for step in spacing),
        ]
        return {
            "method": self.settings.method,
            "region": self.objects.region,
            "n_fields": len(self.objects.fields),
            "n_dropped": len(self.objects.table) - len(self.study.samples),
            "flags_to_repeat": " ".join(filter(None, flags)),
        }
