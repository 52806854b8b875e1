"""Models as they are served."""

from dataclasses import dataclass, field

from unabridged.config.settings import Settings
from unabridged_client.schema.service import ModelInfo
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.bundle.calibration import Calibration
from unabridged_model.bundle.manifest import Manifest
from unabridged_model.runtime.choice import Runtime, choose_runtime, draft_of, fingerprint
from unabridged_model.tasks.entailment import takes_hypotheses
from unabridged_model.teaching.taught import Taught, TaughtManifest, is_taught

_TAUGHT = {
    "architecture": "taught",
    "source": "teach",
    "zero_shot": False,
    "calibrated": True,
    "engine": "numpy",
    "device": "cpu",
    "precision": "fp32",
} | dict.fromkeys(["window", "overlap", "memory"], 0)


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

    @property
    def manifest(self) -> Manifest:
        return self.bundle.manifest

    @property
    def margin(self) -> float | None:
        """For the tasks that may be drafted. None unless the runtime has a draft."""
        draft = draft_of(self.bundle, self.runtime)
        return draft.margin if draft else None

    def reads(self, text: str) -> bool:
        """A tokenizer may drop all of a text that has only signs, such as U+FFFD."""
        return any(map(str.isalnum, text)) or any(True for _ in self.bundle.tokenizer.ids(text))

    def info(self) -> ModelInfo:
        fields = dict(self.manifest) | vars(self.runtime) | vars(self)
        fields |= {"task": self.manifest.task, "calibrated": self.calibration.is_fitted}
        return ModelInfo.model_validate(fields | {"zero_shot": takes_hypotheses(self.manifest)})


@dataclass(frozen=True)
class TaughtModel:
    """What `teach` wrote, under a name. It is so small that it needs no replica."""

    name: str
    taught: Taught
    base: Model | None = None  # whose vectors it reads

    @property
    def manifest(self) -> TaughtManifest:
        return self.taught.manifest

    @property
    def fingerprint(self) -> str:
        own = f"taught-{self.manifest.content_hash[:16]}"
        return f"{own}-{self.base.fingerprint}" if self.base else own

    def info(self) -> ModelInfo:
        own = {"name": self.name, "fingerprint": self.fingerprint, "task": self.manifest.task}
        lessons = {
            f"{name}:{x.definition}": bool(x.examples or x.counterexamples)
            for name, x in self.manifest.lessons.items()
        }
        return ModelInfo.model_validate(_TAUGHT | dict(self.manifest) | own | {"lessons": lessons})


@dataclass(frozen=True)
class Matcher:
    """Stands where a model would, for a request that brings its own wordings."""

    name: str
    fingerprint: str


def taught_models(settings: Settings) -> list[TaughtModel]:
    sources = {name: own.source for name, own in settings.model.items()}
    return [TaughtModel(name, Taught.open(x)) for name, x in sources.items() if is_taught(x)]
