from apps.redaction.redactor import Field, term_key, terms_in


def test_terms_are_found_where_hiding_would_find_them():
    fields = [Field("output", {"note": '{"plan": "BLUE Heron"}'}), Field("goal", "mail <EMAIL_0a1b2c>")]
    assert terms_in(fields, ["falcon", "blue heron", "Heron", "email", " "]) == ["blue heron", "Heron"]


def test_spellings_of_one_term_share_a_key():
    assert term_key(" Blue Heron") == term_key("BLUE HERON") != term_key("Blue Herons")
