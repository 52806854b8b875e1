"""Programs that some tests need."""

import os

import pytest


def need(is_met, cure):
    """Skip for want of something, unless in CI, which must have everything."""
    if not is_met:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(cure)
