"""What a spreadsheet does by itself to the numbers and dates of a CSV file that it saves."""

import re
from datetime import date

from unabridged.review.values.dates import dates

_FIGURE = re.compile(r"(-?)([$€£¥]?) ?(-?)(\d+(?:,\d{3})*(?:\.(\d*))?) ?(%?)")
_DAY = re.compile(r"(\d\d?)[./-](\d\d?|[A-Z][a-z]{2})[./-](\d\d)?(\d\d)")
_MONTHS = {date(2000, number, 1).ctime()[4:7]: str(number) for number in range(1, 13)}


def days_in(text: str) -> list[str]:
    """Each day that a short date may mean, in any country."""
    if not (day := _DAY.fullmatch(text)):
        return []
    years = [f"{century}{day[4]}" for century in ([day[3]] if day[3] else ["19", "20"])]
    month = _MONTHS.get(day[2])
    orders = [(month, day[1])] if month else [day.group(1, 2), day.group(2, 1)]
    return [f"{year}-{a:0>2}-{b:0>2}" for year in years for a, b in orders]


def is_rewriting(text: str, written: str) -> bool:
    """As 12% becomes 12.00%, 5.125% becomes 5.13% and May 2, 2021 becomes 05/02/21."""
    if (new := _FIGURE.fullmatch(text)) and (old := _FIGURE.fullmatch(written)):
        a, b = (float(x[4].replace(",", "")) * (-1 if x[1] or x[3] else 1) for x in (new, old))
        is_rounded = len(new[5] or "") == 2 < len(old[5] or "") and bool(old[2] or old[6])
        return new.group(2, 6) == old.group(2, 6) and abs(a - b) <= 0.005001 * is_rounded
    days = days_in(text)
    return bool(days) and any(
        x.value in days and (x.start, x.end) == (0, len(written)) for x in dates(written)
    )
