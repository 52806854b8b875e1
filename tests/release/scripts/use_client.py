"""Every method of the release's client, and what each gave."""

from pathlib import Path

from pydantic_core import to_jsonable_python

from unabridged import Client, UnabridgedError


def main(url, file, questions, stored, unfinished):
    text, seen = Path(file).read_bytes().decode(), {}
    with Client(url, patience=5, part_size=500) as client:
        seen["models"] = client.models()
        seen["classify"] = client.classify(text, window_scores=True)
        seen["classify_file"] = client.classify(Path(file), by="paragraph")
        seen["ask"] = client.ask(text, questions, top_k=2)

        seen["upload"] = document = client.upload(Path(file))
        seen["ask_stored"] = client.ask(document, questions, max_windows=2)
        seen["start"] = reading = client.start(document, questions=questions, top_k=2)
        seen["wait"] = client.wait(document, reading)
        seen["reading_events"] = list(client.events(document, reading))
        seen["text"] = client.text(document)
        seen["documents"] = client.documents()

        seen["document"] = client.document(stored)
        seen["events"] = list(client.events(stored))
        seen["cancel"] = client.cancel(unfinished, client.start(unfinished))

        client.delete(document)
        try:
            client.document(document)
        except UnabridgedError as error:
            seen["deleted"] = type(error).__name__
    return to_jsonable_python(seen)
