"""Today's replies beside the release's."""

from tests.service.harness import same_as


def assert_same(today, released):
    """Today's reply may have more fields. Those that the release gives are equal."""
    assert _trimmed(today, released) == same_as(released)


def _trimmed(value, shape):
    if isinstance(value, dict) and isinstance(shape, dict):
        return {name: _trimmed(value[name], shape[name]) for name in shape if name in value}
    if isinstance(value, list) and isinstance(shape, list) and len(value) == len(shape):
        return list(map(_trimmed, value, shape))
    return value
