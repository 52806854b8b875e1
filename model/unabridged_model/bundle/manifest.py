"""What a bundle says about itself."""

from typing import Literal

from pydantic import BaseModel

FORMAT = 3  # 1 had no `keep_layout`, and 2 no `is_causal`
# As `cls_id`. No token has it, so "no answer" is at a window's first, as in transformers.
NO_TOKEN = -1

Head = Literal[
    "single_label",
    "multi_label",
    "regression",
    "span",
    "beam",
    "tokens",
    "multi_label_tokens",
    "vector",
    "language",
]
TaskName = Literal["classify", "qa", "tag", "embed", "perplexity"]
FrameName = Literal["chat", "rerank"]
Pooling = Literal["mean", "max"]
Precision = Literal["auto", "fp32", "bf16", "int8", "fp16"]
Graph = Precision | Literal["draft"]

_TASKS: dict[Head, TaskName] = {
    "span": "qa",
    "beam": "qa",
    "tokens": "tag",
    "multi_label_tokens": "tag",
    "vector": "embed",
    "language": "perplexity",
}


class Slot(BaseModel, frozen=True):
    """One part of a window: the document, the question, or a special token given by its id."""

    part: Literal["document", "question"] | int
    segment: int


class Frame(BaseModel, frozen=True):
    """The tokens around what a language model is asked. Its answer starts right after them."""

    before: tuple[int, ...]
    after: tuple[int, ...]


class Verification(BaseModel, frozen=True):
    """How closely the fp32 graph matched the source model at export."""

    num_passes: int
    max_error: float


class Fidelity(BaseModel, frozen=True):
    """How a lower precision compared with fp32, window by window, on sample text."""

    num_windows: int
    num_agreeing: int  # with the same label or best span
    num_tied: int = 0  # of the others, those where fp32 itself all but tied between the two
    mean_drift: float  # of the lead of the best label or span over its rivals, in log-odds
    expected_agreement: float  # from the drift and the size of the leads; 0 to 1
    tolerance: float  # how far two runs' scores may lie apart
    has_passed: bool
    lowest_cosine: float | None = None  # of vectors, which agree if their cosine is high enough


class Draft(BaseModel, frozen=True):
    """How the int8 draft compared, on sample text, with the precision that verifies it."""

    against: Precision
    bits: int  # of each weight
    speed: float  # times as fast, on a full window
    margin: float  # in log-odds: a call closer than this is verified
    fidelity: Fidelity  # of the draft alone
    objection: str | None = None  # why `auto` does not take it


class Manifest(BaseModel, frozen=True):
    """The contents of `manifest.json`."""

    format: int = FORMAT
    source: str
    revision: str | None = None  # the hub's commit
    merged_into: str | None = None  # an adapter's base, as a SOURCE with its commit
    architecture: str
    head: Head
    labels: tuple[str, ...] = ()
    pooling: Pooling = "mean"
    reach: int | None = None  # for the mean: how far from the start a token counts for half
    # One output that is not declared a regression. transformers puts it through a sigmoid.
    is_single_logit: bool = False

    dimensions: int = 0  # of a vector
    is_normalised: bool = False  # a vector has length 1
    prompts: dict[str, str] = {}  # by name: texts that go first in the template's "question" slot
    # By name, where prompts are not pooled: how many of a window's first tokens are left out.
    prompt_lengths: dict[str, int] = {}
    default_prompt: str | None = None  # the name of one

    template: tuple[Slot, ...]
    # A classifier's template for the document and then a hypothesis, in the "question" slot.
    pair_template: tuple[Slot, ...] = ()
    frames: dict[FrameName, Frame] = {}
    cls_id: int  # the template token at which a QA model says "no answer here"
    pad_id: int
    unknown_id: int | None
    keep_layout: bool = True  # if not, white space and invisible characters are folded

    # Then windows and memory are one text, read in order, and `window` counts only the document.
    is_causal: bool = False
    window: int
    widest: int = 0  # the window that its graph was made for, if that is larger
    overlap: int
    memory: int
    memory_layers: int = 0
    memory_width: int = 0  # floats a token in one layer: keys, then values

    verification: Verification | None = None
    # The graphs besides fp32's. None for one that the exporting machine could not run.
    precisions: dict[Precision, Fidelity | None] = {}
    draft: Draft | None = None
    is_fp32_only: bool = False  # by the choice of whoever exported it
    content_hash: str = ""

    @property
    def task(self) -> TaskName:
        return _TASKS.get(self.head, "classify")
