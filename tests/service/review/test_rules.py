"""The built-in fields' values, on contracts that were invented for these tests."""

from pathlib import Path

import pytest

from unabridged import Reader
from unabridged.review.cells import Cutter
from unabridged.review.rules.chances import Chances
from unabridged.review.rules.chooser import ABSENT, Chooser
from unabridged.review.rules.periods import auto_renews, cap_amount
from unabridged_client.errors import InputError
from unabridged_client.schema.fields import Field, load_fields
from unabridged_client.schema.tag import TaggedSpan

FIELDS = load_fields("contracts")
PARTIES = 'between Tarn Ltd ("Tarn") and Brot GmbH ("Brot")'
OPENING = f'This Agreement is made on 4 March 2031 (the "Effective Date") {PARTIES}.'
MADE = "This Agreement is made between"
OTHER = "Fuel is charged at cost. Deliveries are made by road."
GOVERNED = "This Agreement shall be governed by and construed in accordance with"
TERM = "The term of this Agreement shall commence on the Effective Date and continue"
RENEWAL = (
    "After an initial term of five (5) years, this Agreement shall automatically renew for "
    "successive two (2) year terms, unless either party gives ninety (90) days' written notice."
)
OPTION = "Tarn shall have the option to renew this Agreement for an additional term of one year."
CAP = "In no event shall Tarn's total liability under this Agreement exceed"


def cell_of(name, text, **changes):
    field = FIELDS[name].model_copy(update=changes)
    cell = Reader().review([text], {name: field}).rows[0].cells[name]
    assert cell.quote is None or cell.quote == text[cell.start : cell.end]
    return cell


def with_clause(clause):
    return f"{OPENING}\n\n{OTHER}\n\n{clause}\n\n{OTHER}"


@pytest.mark.parametrize(
    ("name", "clause", "value"),
    [
        ("governing_law", f"{GOVERNED} THE LAWS OF OHIO, BUT NOT ITS CONFLICT DOCTRINES.", "Ohio"),
        ("governing_law", f"{GOVERNED} Swiss law. The courts of Paris decide.", "Switzerland"),
        ("governing_law", f"{GOVERNED} the laws of Ontario and the laws of Canada.", "Ontario"),
        ("governing_law", f"{GOVERNED} the laws of Texas, or else the laws of Spain.", None),
        ("governing_law", f"{GOVERNED} THE LAWS OF THE SELLER'S STATE AND ITS DOCTRINES.", None),
        ("governing_law", f"{GOVERNED} the laws of Washington, DC.", "District of Columbia"),
        ("expiry_date", f"{TERM}, retroactive to 1 May 2030, for two years.", "2032-05-01"),
        ("governing_law", f"{GOVERNED} the Seller's law, excluding California law.", None),
        ("expiry_date", f"{TERM} indefinitely, and may be terminated after one year.", None),
        ("expiry_date", f"{TERM} for eighteen (18) months.", "2032-09-04"),
        ("expiry_date", f"{TERM} until its third anniversary.", "2034-03-04"),
        ("expiry_date", f"{TERM} until 30 June 2035.", "2035-06-30"),
        ("expiry_date", f"{TERM} for two years from the Launch Date.", None),
        ("expiry_date", f"{TERM} until terminated on sixty (60) days' notice.", None),
        ("renewal_term", RENEWAL, "2 years"),
        ("renewal_term", RENEWAL.replace("two (2) year", "[***]"), None),
        ("renewal_notice", RENEWAL, "90 days"),
        ("auto_renews", RENEWAL, "yes"),
        ("auto_renews", OPTION, "no"),
        (
            "termination_notice",
            "After two years, either party may terminate this Agreement without cause upon six "
            "(6) months' prior written notice.",
            "6 months",
        ),
        ("payment_terms", "Brot shall pay each invoice within 45 days of its date.", "45 days"),
        ("payment_terms", "Payment terms are net 60 from the date of invoice.", "60 days"),
        ("liability_cap_amount", f"{CAP} EUR 2.5 million.", "EUR 2,500,000"),
        ("liability_cap_amount", f"{CAP} the greater of $500 and the fees.", None),
        ("liability_cap_amount", f"{CAP} the fees paid in twelve months.", None),
    ],
)
def test_a_clause_is_found_only_with_its_one_value(name, clause, value):
    cell = cell_of(name, with_clause(clause))
    assert (cell.status, cell.shown or None) == ("found" if value else "unsure", value)
    assert cell.quote in clause
    assert cell.score >= 0.8 if value else (cell.score, bool(cell.note)) == (0, True)


@pytest.mark.parametrize(
    ("words", "value"),
    [
        ("shall not renew for a further year unless the parties agree", None),
        ("shall automatically terminate after a year, unless renewed for a further year", None),
        ("has nothing that provides for automatic renewal", None),
        ("does not auto-renew", "no"),
        ("is not subject to automatic renewal", "no"),
        ("shall on its expiry automatically renew for a year", "yes"),
    ],
)
def test_a_contract_that_ends_by_itself_does_not_renew_by_itself(words, value):
    assert auto_renews(f"This Agreement {words}.").value == value


def test_the_sum_from_which_a_party_is_liable_is_no_cap():
    assert cap_amount("Tarn shall not be liable until the losses exceed $50,000.").value is None


def test_a_clause_that_is_plainly_said_in_other_words_is_not_absent():
    cell = cell_of("renewal_term", with_clause("The licence is extendable by one month."))
    assert (cell.status, cell.score < ABSENT) == ("unsure", True)


def test_one_who_acts_for_another_may_not_be_the_party():
    text = f'{MADE} Tarn Ltd ("Tarn") and Ida Voss, director of Brot ("Brot").'
    assert cell_of("parties", text).status == "unsure"


def test_a_counted_expiry_gives_the_words_of_its_start_too():
    cell = cell_of("expiry_date", with_clause(f"{TERM} for three (3) years."))
    assert 'This Agreement is made on 4 March 2031 (the "Effective Date")' in cell.note


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        (
            "parties",
            f"Between\nTARN LTD\nand\nSUPPLY AGREEMENT\n\n{OPENING}",
            "Tarn Ltd; Brot GmbH",
        ),
        ("parties", f'{MADE} Tarn Ltd ("Tarn") and Ida Voss ("Artist").', "Tarn Ltd; Ida Voss"),
        (
            "parties",
            f'{MADE} Tarn Trust, a Utah trust ("Tarn"), and e-brot, a Utah corporation ("Brot").',
            "Tarn Trust; e-brot",
        ),
        (
            "effective_date",
            "Dated 1 May 2031. The term shall commence upon 2 June 2031.",
            "2031-06-02",
        ),
        ("parties", "This Agreement is made between Buyer and Seller.", None),
        ("parties", f"{OTHER} Trade between France and Spain is barred.", None),
        ("agreement_date", f"Filed 9 May 2032\n\n{OPENING}", "2031-03-04"),
        ("agreement_date", "It is made today. WHEREAS a lease is dated 1 May 2020.", None),
        ("agreement_date", "This Agreement is dated 03/04/2031.", None),
        ("effective_date", 'Dated 1 May 2031. "Effective Date" means 1 June 2031.', "2031-06-01"),
        ("effective_date", 'Dated 1 May 2031. "Effective Date" means the closing.', None),
    ],
)
def test_the_opening_gives_a_value_or_is_unsure(name, text, value):
    cell = cell_of(name, text)
    assert (cell.status, cell.shown or None) == ("found" if value else "unsure", value)


def test_a_threshold_is_the_least_chance_of_a_found_cell():
    score = cell_of("agreement_date", OPENING).score
    assert cell_of("agreement_date", OPENING, threshold=score).status == "found"
    assert cell_of("agreement_date", OPENING, threshold=score + 0.01).status == "unsure"


def test_a_taught_clause_still_gets_its_value_from_the_rule():
    field = Field(label="Renewal Term", rule="renewal_term", type="duration")
    for text, expected in [(RENEWAL, ("found", "2 years")), (OTHER, ("unsure", ""))]:
        span = TaggedSpan(text=text, start=0, end=len(text), page=None, score=0.6, label="x")
        cell = Chooser(Cutter(text), Chances.shipped()).of_clause(field, [span])
        assert (cell.status, cell.shown, cell.score) == (*expected, 0.6)


@pytest.mark.parametrize(
    "field", [{"rule": "weather"}, {"rule": "insurance"}, {"rule": "parties", "examples": "A."}]
)
def test_a_rule_that_does_not_fit_its_field_is_refused(field):
    with pytest.raises(InputError, match="`rule` must be one of"):
        Reader().review([OPENING], {"x": field})


def test_an_example_contract_is_reviewed_with_no_model():
    file = Path(__file__).parents[3] / "examples" / "contracts" / "software_licence.txt"
    cells = Reader().review([file], "contracts").rows[0].cells
    wanted = {"expiry_date": "2026-03-14", "renewal_term": "12 months", "payment_terms": "30 days"}
    assert {x: cells[x].shown for x in wanted if cells[x].status == "found"} == wanted
    assert {cells[x].status for x in ("exclusivity", "insurance", "non_compete")} == {"absent"}
