"""Labelled documents and questions, from the files that people keep them in. No torch."""

from unabridged_model.datasets.dataset import Dataset, Document, Question, Span
from unabridged_model.datasets.loading import load_dataset

__all__ = ["Dataset", "Document", "Question", "Span", "load_dataset"]
