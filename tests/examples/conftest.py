from tests.manual import run, tiny, url

__all__ = ["run", "tiny", "url"]
