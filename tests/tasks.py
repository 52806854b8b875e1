"""A model-side task from plain words, for tests that need no service."""

from unabridged_model.reading.task import tokenise_question
from unabridged_model.search.ranking import Selection
from unabridged_model.tasks.classify import Classify
from unabridged_model.tasks.qa import QA


def make_task(bundle, question=None, max_windows=None, **options):
    tokens = () if question is None else tokenise_question(bundle, question)
    if bundle.manifest.task == "classify":
        return Classify(tokens)
    selection = max_windows and Selection.of(bundle.tokenizer.fold(question), max_windows)
    return QA(tokens, selection=selection, **options)
