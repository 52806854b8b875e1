"""Questions that ask for yes or no, which no stretch of a text can answer."""

import re

_LEAD = r"\W*(?:(?:under|in|according to|if)\s(?!wh|how)[^,]*,\s+)?"
_VERB = (
    r"(?:can(?:not|['’]t)?|could|may(?!\s+\d)|won['’]t|(?:am|is|are|was|were|do|does|did|must"
    r"|shall|should|will|would|has|have)(?!.*\bor\b))(?:n['’]?t)?\s"
)
_ASKS = r"\b(?:what|which|who|when|where|how)\b"
# "Can you tell me the fee?", "Does it say who pays?" and "Is there a fee, and how much is it?"
_ASKS_MORE = (
    rf".*\btell\b|you\s|.*\b(?:know|say|show|specify|state)\b.*{_ASKS}"
    rf"|.*(?:\band|\bif so,?|\?)\s+(?:\w+\s)?{_ASKS}"
)
# The page runs this pattern too, so it keeps to what JavaScript reads alike.
YES_OR_NO = re.compile(rf"^{_LEAD}{_VERB}(?!{_ASKS_MORE})", re.IGNORECASE | re.DOTALL)


def asks_yes_or_no(question: str) -> bool:
    return bool(YES_OR_NO.match(question))
