import pytest

from unabridged_model.text.sentences import sentence_ends, whole_sentences

DUTY = "The Contractor shall maintain liability insurance"
# The first seven are model-labelled cases after public bug reports.
CASES = [
    f"The prices are listed in Exhibit B.| {DUTY} at all times.| Deliveries are made by road.",
    f"All notices go to Orrel Freight Ltd.| {DUTY} at all times.| Fuel is charged at cost.",
    f"Fees are due monthly.| {DUTY} of not less than Rs. 750,000 for each claim.| Tools are lent.",
    f"Fees are due monthly.| {DUTY} that cl. 14 and Sch. 3 require.| Tools are supplied on site.",
    f"Fees are due monthly.| {DUTY} with Tarn Pty. Ltd. for the whole term.| Tools are lent.",
    f"Fees are due monthly.|{DUTY} at all times.|Tools are supplied on site.",
    f"Fees are due monthly.[1]| {DUTY} at all times.| Tools are supplied on site.",
    "It is due.¹| It is late.12| It is paid.[2][3]| So it ends.*| Nothing is owed.",
    "It is due.[a]| It is late.[1, 2]| It is paid.[3], [4]| So it ends.(1)| It is owed.²˒³| Pay.",
    'It ends in 2031.|The fee is 5%.|It goes to the USA.|She said "stop."|Nothing is owed.',
    "It goes to Tarn S.A.| Carrier shall sign under N.Y. Gen. Oblig. Law § 5 and Subpara. (b).",
    "See Schedule C.| Prices are firm.| It goes to Acme Inc.| Supplier shall sign.",
    "It is made in the U.S.| The U.S. Army buys it at 9 a.m.| No refund is made.",
    "It starts on Jan. 5, 2031 and ends on 4 Sept. 2032.| It costs Kr. 500 a day.| Pay it.",
    "Tex. Ins. Code § 541 and Cal. Civ. Code § 1542 apply.| See Art. IV and No. 5.| So be it.",
    "Orrel Sdn. Bhd. (the Buyer) and Tarn Mfg. Co. Ltd. agree.| J. A. Roe signs.| Acme v. Tarn.",
    "It bears five per cent. (5%) a year.| The vote was no.| The end came in May.| 5.2 Fees rise.",
    "It is owed to Acme Ltd.| 7.1 Fees rise.| See www.Example.com or Amazon.Com for more.",
    "It is the Buyer's.| Goods cost $5m.| Taxes are added.",
    'Dr. Roe of Acme Inc. paid $5.50, e.g. by cheque.| Was it late?| "No."| It was not.',
    "1. Fees are due (see Fig. 2).| The U.S. Government pays.",
    "a. Fees are due, i.e. now.| b. Costs are shared.| iv) Taxes are not.",
    "供应商应交货。| “是吗？”| 买方付款。",
]


@pytest.mark.parametrize("marked", CASES)
def test_sentences_end_where_a_reader_would_end_them(marked):
    text = marked.replace("|", "")
    ends = [0, *sentence_ends(text)]
    assert [text[a:b] for a, b in zip(ends, [*ends[1:], None], strict=True)] == marked.split("|")


def test_a_span_is_widened_to_its_sentence_without_its_footnote_mark():
    text = "It is due.[1] It is late.[2] It is paid."
    assert text[slice(*whole_sentences(text, 20, 22))] == "It is late."
