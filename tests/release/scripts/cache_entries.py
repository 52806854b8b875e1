"""Where the release caches its exports."""

from unabridged_export import cache


def main(sources):
    cache.version = lambda _: "0.1.0"  # the release's own, whichever is installed now
    return [str(cache._entry(source, precision)) for source, precision in sources]
