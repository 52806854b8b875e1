import pytest

from unabridged import InputError
from unabridged_client.schema.fields import join_fields, load_fields

YAML = """\
law: Which law governs?
notice:
  clause: Either party may end it – for any reason.
  examples: Either party may terminate at any time.
  type: Duration
country: {entity: NO}
"""


def test_the_built_in_fields_have_their_fixed_names():
    fields = load_fields("contracts")
    assert set(fields) >= {
        *("parties", "agreement_date", "governing_law", "termination_for_convenience"),
        *("cap_on_liability", "non_compete", "exclusivity", "anti_assignment", "renewal_term"),
        *("audit_rights", "insurance", "change_of_control", "effective_date", "expiry_date"),
        *("auto_renews", "renewal_notice", "termination_notice", "payment_terms"),
        "liability_cap_amount",
    }
    assert (fields["parties"].type, fields["agreement_date"].type) == ("parties", "date")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_gives_the_same_fields_however_it_was_saved(encoding, tmp_path):
    (path := tmp_path / "fields.yaml").write_bytes(YAML.replace("\n", "\r\n").encode(encoding))
    fields = load_fields(path)
    assert [x.kind for x in fields.values()] == ["question", "clause", "entity"]
    assert fields["notice"].clause == "Either party may end it – for any reason."
    assert fields["notice"].examples == ["Either party may terminate at any time."]
    assert fields["country"].entity == "NO"


@pytest.mark.parametrize(
    "text",
    [f"```yaml\n{YAML}```", YAML.replace(" ", "\xa0"), YAML.replace("?", "? # or court?")],
)
def test_pasted_or_commented_fields_are_the_same(text, tmp_path):
    (path := tmp_path / "fields.yaml").write_text(text, "utf-8")
    (clean := tmp_path / "clean.yaml").write_text(YAML, "utf-8")
    assert load_fields(path) == load_fields(clean)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a: Who?\na: When?", "line 2.*'a' is given twice"),
        ("a: Who?\nA: When?", "two columns would be called 'A'"),
        ("file: Who?", "two columns would be called 'file'"),
        ("a:\n\tquestion: Who?", "line 2.*Indent with spaces"),
        ("a: {qestion: Who}", "a.qestion"),
        ("a: {question: Who, type: number}", "a.type.*'date'"),
        ("a: {entity: ORG, label: cap}", "give one of"),
        ("a: {entity: ORG, question: Who}", "`question` does not go with `entity`"),
        ("a: Who?\nb:", "`b.question`: The text is empty"),
        ("a: Who?\nb: What is the order #?", "line 2.*would cut this text short"),
        ("a: What is the order # of the goods?", "would cut this text short"),
        ("Who pays?", "holds no fields"),
        ("", "each field's name"),
    ],
)
def test_a_fault_in_the_fields_is_named(text, words, tmp_path):
    (path := tmp_path / "fields.yaml").write_text(text)
    with pytest.raises(InputError, match=words):
        load_fields(path)


def test_a_later_definition_replaces_an_earlier_one():
    fields = join_fields(["contracts", {"parties": "Who signs?", "fee": "What is the fee?"}])
    assert list(fields) == [*load_fields("contracts"), "fee"]
    assert fields["parties"].question == "Who signs?"
