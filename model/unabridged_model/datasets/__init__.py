"""Labelled documents and questions, from the files that people keep them in. No torch."""

from unabridged_model.datasets.dataset import Annotation, Dataset, Document, Question, Span
from unabridged_model.datasets.loading import DATA_SUFFIXES, load_dataset, load_texts

__all__ = [
    "DATA_SUFFIXES",
    "Annotation",
    "Dataset",
    "Document",
    "Question",
    "Span",
    "load_dataset",
    "load_texts",
]
