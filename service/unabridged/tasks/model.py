"""A model as it is served."""

from dataclasses import dataclass, field

from unabridged.config.settings import Settings
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.bundle.calibration import Calibration
from unabridged_model.runtime.choice import Runtime, choose_runtime, fingerprint


@dataclass(frozen=True)
class Model:
    """A bundle under a name, with its runtime chosen once for all replicas."""

    name: str
    bundle: Bundle
    runtime: Runtime
    fingerprint: str
    calibration: Calibration = field(default_factory=Calibration)

    @classmethod
    def of(cls, name: str, bundle: Bundle, settings: Settings) -> "Model":
        runtime = choose_runtime(bundle, settings.precision, settings.device)
        calibration = Calibration.of(bundle)
        return cls(
            name, bundle, runtime, calibration.mark(fingerprint(bundle, runtime)), calibration
        )
