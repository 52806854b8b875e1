"""Measuring a model on labelled data, through the code that serves it."""
