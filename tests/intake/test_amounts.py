import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitelens.core.intake.amounts import ROW_COUNT, add_up, amount_columns, read_amount
from sitelens.core.intake.lists import read_list


def added(name, cells, more=""):
    rows = [f's{number}.com;"{cell}";{more}' for number, cell in enumerate(cells)]
    sheet = read_list("\n".join([f"Site;{name};CTR", *rows])).sheet
    amounts, cost = add_up(sheet, amount_columns(sheet)[0])
    return list(amounts.values()), cost


@pytest.mark.parametrize(
    ("name", "cells", "amounts", "unit"),
    [
        ("Cost", ["1,234.50", "--", " -- ", "", "1,000"], [1234.5, 0, 0, 0, 1000], ""),
        ("Kosten", ["1.234,50 €", "1.000 €", "0,5\xa0€", "– €"], [1234.5, 1000, 0.5, 0], "€"),
        ("Coût", ["1\u202f234,50", "2 000"], [1234.5, 2000], ""),
        ("Spend", ["CHF 1'234.50", "CHF 2"], [1234.5, 2], "CHF"),
        ("Spend", ["$1,23,456.70", "($5.00)", "-$2", "$.50"], [123456.7, -5, -2, 0.5], "$"),
        ("Cost", ["1.234", "0.125"], [1.234, 0.125], ""),
        ("Impr.", ["1.234", "12.000", "7"], [1234, 12000, 7], ""),
        ("Clicks", ["1,234", "N/A"], [1234, 0], ""),
        ("Backlinks", ["1.2K", "3M", "1.5E+3"], [1200, 3e6, 1500], ""),
        ("metrics.cost_micros", ["2500000"], [2.5], ""),
    ],
)
def test_numbers_are_read_as_exports_write_them(name, cells, amounts, unit):
    found, cost = added(name, cells)
    assert (found, cost.unit, cost.notes) == (pytest.approx(amounts), unit, ())


def test_another_column_can_show_the_decimal_mark():
    assert added("Cost", ["1,234"], "0,5 %")[0] == [1.234]
    assert added("Cost", ["1,234"], "0.5%")[0] == [1234]
    assert added("Cost", ["1,234"], "185.199.108.153")[0] == [1234]


@pytest.mark.parametrize(
    ("cells", "note"),
    [(["1,234"], "read as thousands"), (["1", "2", "< 10"], "“< 10”"), (["$1", "1 €"], "$ and €")],
)
def test_a_doubtful_sum_says_so(cells, note):
    assert note in added("Cost", cells)[1].notes[0]


def test_totals_and_apps_are_no_part_of_the_total():
    sheet = read_list("Placement,Cost\na.com,1\nwww.a.com,2\nanonymous.google,4\nTotal,7").sheet
    amounts, cost = add_up(sheet, amount_columns(sheet)[0])
    assert (amounts, cost.total, cost.not_sites) == ({"a.com": 3}, 3, 4)


def test_only_columns_that_can_be_added_up_are_offered_and_spend_comes_first():
    names = "URL,Rank,Traffic,Clicks,Avg. CPC,CTR,Cost / conv.,Cost,Note"
    sheet = read_list(f"{names}\na.com/1,1,5,2,0.5,2%,3,1,x\na.com/2,2,5,2,0.5,2%,3,1,y").sheet
    assert [c.name for c in amount_columns(sheet)] == ["Cost", "Clicks", ROW_COUNT, "Traffic"]


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(
    st.integers(-(10**11), 10**11), st.sampled_from([",.", ".,", " ,", "'."]), st.text(max_size=6)
)
def test_any_amount_reads_back_and_any_text_is_safe(cents, marks, text):
    written = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert read_amount(written, marks[1])[0] == pytest.approx(cents / 100)
    assert read_amount(text + written, ".")[1] in text + written or not text.isascii()


def test_a_name_can_give_the_currency_and_a_cost_centre_is_no_cost():
    names = "Site,Cost center,Revenue (Adv Currency),Media Cost (Adv Currency),Spend (USD)"
    sheet = read_list(f"{names}\na.com,4711,1.50,2.50,5\nb.com,4712,3.25,4.75,6").sheet
    costs = [add_up(sheet, column)[1] for column in amount_columns(sheet)]
    assert [cost.written(cost.total) for cost in costs] == ["4.75", "7.25", "11.00 USD"]
    assert not any(cost.notes for cost in costs)


def test_what_went_to_tv_apps_and_unnamed_sites_is_stated_apart():
    rows = "a.com,1\nUnknown,2\nLow volume inventory,4\nPluto TV - Roku (74519),8\n,15"
    sheet = read_list(f"App/URL,Revenue\n{rows}").sheet
    cost = add_up(sheet, amount_columns(sheet)[0])[1]
    assert (cost.total, cost.not_sites) == (1, 14)


def test_a_link_tools_ratings_are_not_offered():
    sheet = read_list("Domain ascore,Domain,TrustFlow,Backlinks\n3,a.com,9,12").sheet
    assert [column.name for column in amount_columns(sheet)] == ["Backlinks"]
