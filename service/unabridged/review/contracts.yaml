fields:
  parties: {question: "Who are the parties to this agreement?", type: list, within: 2000}
  agreement_date: {question: "On what date was this agreement made?", type: date, within: 2000}
  governing_law:
    clause: The law that governs the agreement.
    examples: ["This Agreement is governed by the laws of the State of New York."]
    question: Which law governs?
