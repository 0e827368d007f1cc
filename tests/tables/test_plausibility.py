from lsgc_cli.tables.plausibility import near_miss


def test_long_names_that_share_words_are_no_slips_but_a_lost_letter_is():
    classes = ["declined_card_payment", "virtual_card_not_working", "robin"]
    assert near_miss("pending_card_payment", classes) is None
    assert near_miss("card_not_working", classes) is None
    assert near_miss("declined_crad_payment", classes) == classes[0]
    assert near_miss("robn", classes) == "robin"
