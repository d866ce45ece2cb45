import pytest

from sitelens.core.records.list_summary import Member, OwnerId
from sitelens.core.records.verdict import Verdict
from sitelens.core.report.networks import find_networks

LLM, CLEAR = Verdict.LLM_DOMINANT, Verdict.NO_LLM_SIGNAL
ANALYTICS = OwnerId("analytics", "G-7QK2M9ZP41")


def adsense(number):
    return OwnerId("adsense", f"ca-pub-83920174659{number + 38271}")


def groups(ids, verdict=CLEAR):
    found = find_networks({Member(site, 1, verdict): set(own) for site, own in ids.items()})
    return [" ".join(member.site for member in network.members) for network in found]


def test_sites_are_linked_through_each_other_by_any_kind_of_id():
    seller, tag = OwnerId("seller", "ads.example, 4417"), OwnerId("affiliate", "kettles-20")
    line = OwnerId("seller", f"google.com, {adsense(1).value[3:]}")
    ids = {"a": [ANALYTICS], "b": [ANALYTICS, seller], "c": [seller], "d": [adsense(2)]}
    ids |= {"e": [adsense(1), tag], "f": [line], "g": [tag], "h": []}
    assert groups(ids) == ["a b c", "e f g"]


def test_networks_with_flags_come_first_and_say_what_links_them():
    own = {Member(site, 1, CLEAR): {adsense(1)} for site in "abc"}
    own |= {Member("x", 2, CLEAR): {ANALYTICS}, Member("y", 3, LLM): {ANALYTICS, adsense(2)}}
    first, second = find_networks(own)
    assert ([m.site for m in first.members], first.shared) == (["y", "x"], {ANALYTICS: 2})
    assert (first.number, first.has_llm_text, second.has_llm_text) == (1, True, False)


@pytest.mark.parametrize(
    "shared",
    [
        OwnerId("adsense", "ca-pub-1556223355139109"),
        OwnerId("seller", "google.com, pub-6396844742497208"),
        OwnerId("adsense", "ca-pub-0000000000000000"),
        OwnerId("adsense", "ca-pub-1234567890123456"),
        OwnerId("affiliate", "yourtag-20"),
    ],
)
def test_a_platforms_id_or_a_placeholder_links_nobody(shared):
    assert groups({"a.com": [shared], "b.com": [shared]}, LLM) == []


def test_an_id_that_a_host_puts_on_its_writers_pages_links_nobody():
    assert (
        groups(dict.fromkeys(["ann.substack.com", "bob.substack.com", "c.com"], (ANALYTICS,))) == []
    )
    assert groups(dict.fromkeys(["medium.com/@ann", "medium.com/@bob"], (ANALYTICS,))) == []
    assert groups(dict.fromkeys(["a.github.io", "b.github.io"], (ANALYTICS,))) != []


def test_an_ad_networks_line_does_not_link_its_customers():
    line = OwnerId("seller", "big-network.example, 77")
    ids = {f"s{number}": [line, adsense(number)] for number in range(5)}
    assert groups(ids | {"twin": [line, adsense(0)]}, LLM) == ["s0 twin"]


def test_an_id_on_very_many_sites_links_them_only_if_most_are_flagged():
    ids = {f"s{number}": [ANALYTICS] for number in range(40)}
    assert (len(groups(ids, CLEAR)), len(groups(ids, LLM))) == (0, 1)
