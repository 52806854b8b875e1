"""Put a few statements to the second reader that the settings name, and print what became of each.

It shows that a real chat server and Unabridged understand each other. It measures no quality.
"""

import sys
from typing import cast

from unabridged.chat import ChatServer
from unabridged.config.loading import load_settings
from unabridged.engine.consulting import Proof, consult, of_statement
from unabridged.engine.steps import Consult, Done, Failure, advance
from unabridged_model.text.outline import Outline

CASES = [
    ("The buyer shall not assign this contract.", "The buyer may assign the contract.", "no"),
    ("The seller pays the freight. Risk passes on delivery.", "The seller pays freight.", "yes"),
    ("The customer may audit the records once a year.", "The customer may audit.", "yes"),
    ("The goods are delivered to Leeds.", "The seller must be insured.", None),
]


def main() -> None:
    if not (settings := load_settings()).second_reader:
        sys.exit("Set UNABRIDGED_SECOND_READER and UNABRIDGED_SECOND_READER_MODEL.")
    chat, num_answers = ChatServer(settings), 0
    for text, statement, right in CASES:
        program = consult([of_statement(statement, [(0, len(text))])], text, Outline.of(text))
        [prompt] = cast("Consult", next(program)).prompts
        done = advance(program, [said := chat.ask_and_wait(prompt)])
        assert isinstance(done, Done)
        [proof] = done.value
        num_answers += not isinstance(said, Failure)
        verdict = proof.answer if isinstance(proof, Proof) else proof
        print(f"{statement}\n  said: {said!r:.300}\n  taken as: {verdict}; right: {right}")
    if not num_answers:
        sys.exit("The server gave no answer.")


if __name__ == "__main__":
    main()
