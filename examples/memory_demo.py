"""Train two tiny XLNets on a synthetic task, one with memory and one without, and serve both."""

import contextlib
import tempfile
from pathlib import Path

from examples import xor_task
from unabridged import Client
from unabridged.cluster import launch
from unabridged_export.export import export

MEMORIES = {"with-memory": xor_task.MEMORY, "without": 0}


def main() -> None:
    rows = xor_task.documents(100, seed=1)
    print("The task is synthetic. A door opens if its key has its colour, and no window of")
    print(f"{xor_task.WINDOW} words holds both:\n\n  {rows[0]['text']}\n  -> {rows[0]['label']}\n")
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder, arguments = Path(name), ["--data-dir", name]
        for model, memory in MEMORIES.items():
            print(f"Training {model} from random weights, and exporting it.", flush=True)
            bundle = export(str(xor_task.train(folder, memory)), folder / model, precision="fp32")
            arguments += ["--model", f"{model}={bundle.path}"]
        if launch.has_redis():
            arguments += ["--redis", stack.enter_context(launch.private_redis(folder)).url]
        store = "Redis" if launch.has_redis() else "the embedded store"
        print(f"Serving both. After each window, memory is committed to {store}.\n", flush=True)
        settings = {"UNABRIDGED_SLICE_WINDOWS": "1", "UNABRIDGED_LOG_LEVEL": "warning"}
        service = stack.enter_context(launch.service(*arguments, environment=settings))
        with Client(service.url) as client:
            for model in MEMORIES:
                labels = [client.classify(row["text"], model=model).label for row in rows]
                num_right = sum(row["label"] == x for row, x in zip(rows, labels, strict=True))
                print(f"{model}: {num_right} of {len(rows)} new documents right")


if __name__ == "__main__":
    main()
