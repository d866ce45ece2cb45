"""Which sites share an owner, going by their advertising, analytics and affiliate IDs.

A false link casts suspicion on a stranger, so an ID that may be a platform's links nobody.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from sitelens.core.records.list_summary import WITH_LLM_TEXT, Member, Network, OwnerId
from sitelens.core.records.verdict import JUDGED

MAX_SELLERS = 15
"""A longer ads.txt is written by an ad manager, and is much the same for all its customers."""
MAX_SITES_OF_A_USUAL_OWNER = 20
MIN_OWNERS_ON_A_SERVICE = 3

_SERVICES_IDS = {
    "ca-pub-1556223355139109",  # Blogger
    "ca-pub-2644536267352236",  # Site Kit for WordPress
    "ca-pub-6396844742497208",  # Ezoic
    "UA-52447",  # WordPress.com
    "UA-97144",  # Tumblr
    "UA-7870337",  # Weebly
    "UA-24232453",  # Medium
}
# What templates and tutorials put where the real ID goes.
_PLACEHOLDER = re.compile(r"(\w)\1{5}|123456|XXXX|your|example|placeholder|^(?:my)?tag-2", re.I)
# These put their own advertising and analytics on their writers' pages.
_HOSTED = re.compile(
    r"""(?:^|\.)((?:beehiiv|fandom|hatenablog|hubpages|livejournal|medium|note|over-blog|quora
        |squarespace|substack|tumblr|typepad|weebly|wixsite|wordpress|sites\.google|linkedin)\.com
        |dev\.to|dreamwidth\.org|hashnode\.dev|notion\.site|vocal\.media)(?:/|$)""",
    re.X,
)


def find_networks(ids: Mapping[Member, set[OwnerId]]) -> list[Network]:
    accounts = {member: {_account(each) for each in own} for member, own in ids.items()}
    holders: defaultdict[OwnerId, list[Member]] = defaultdict(list)
    for member, own in accounts.items():
        for account in own:
            holders[account].append(member)
    plausible = {each: sites for each, sites in holders.items() if not _widespread(each, sites)}
    accounts = {member: own & plausible.keys() for member, own in accounts.items()}
    links = {
        account: sites
        for account, sites in plausible.items()
        if sites[1:] and not _serves_many_owners(account, [accounts[site] for site in sites])
    }
    groups = [sorted(group, key=_most_flagged_first) for group in _linked(links, accounts)]
    groups.sort(key=lambda group: (-_flags(group), -len(group), group[0].site))
    return [
        Network(number, tuple(group), _shared(group, ids, links))
        for number, group in enumerate(groups, 1)
    ]


def _account(found: OwnerId) -> OwnerId:
    """Google's line in ads.txt names the same account as the AdSense ID on a page."""
    if found.kind == "seller" and found.value.startswith("google.com, pub-"):
        return OwnerId("adsense", found.value.replace("google.com, ", "ca-"))
    return found


def _widespread(account: OwnerId, sites: Sequence[Member]) -> bool:
    if account.value in _SERVICES_IDS or _PLACEHOLDER.search(account.value.rpartition(" ")[2]):
        return True
    if len(sites) == 1:
        return False
    hosts = Counter(host[1] for member in sites if (host := _HOSTED.search(member.site)))
    if account.kind != "affiliate" and max(hosts.values(), default=0) > 1:
        return True
    # A farm can have hundreds of sites, but so many ordinary ones rarely have one owner.
    judged = sum(member.verdict in JUDGED for member in sites)
    return len(sites) > MAX_SITES_OF_A_USUAL_OWNER and 2 * _flags(sites) <= judged


def _serves_many_owners(account: OwnerId, holders: Sequence[set[OwnerId]]) -> bool:
    """Whether most of its sites are paid through AdSense accounts that differ from each other."""
    payees = [
        own
        for accounts in holders
        if (own := {each for each in accounts if each.kind == "adsense" and each != account})
    ]
    counts = Counter(payee for own in payees for payee in own)
    owners = {min(own, key=lambda payee: (counts[payee], payee)) for own in payees}
    return len(owners) >= MIN_OWNERS_ON_A_SERVICE and 2 * len(owners) > len(holders)


def _linked(
    links: Mapping[OwnerId, list[Member]], accounts: Mapping[Member, set[OwnerId]]
) -> list[set[Member]]:
    unfollowed = dict(links)
    groups = []
    while unfollowed:
        waiting, group = list(unfollowed.popitem()[1]), set()
        while waiting:
            group.add(member := waiting.pop())
            for account in accounts[member]:
                waiting += unfollowed.pop(account, ())
        groups.append(group)
    return groups


def _shared(
    group: Sequence[Member], ids: Mapping[Member, set[OwnerId]], links: Mapping[OwnerId, object]
) -> dict[OwnerId, int]:
    counts = Counter(each for member in group for each in ids[member] if _account(each) in links)
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _flags(members: Sequence[Member]) -> int:
    return sum(member.verdict in WITH_LLM_TEXT for member in members)


def _most_flagged_first(member: Member) -> tuple[int, str]:
    return JUDGED.index(member.verdict) if member.verdict in JUDGED else len(JUDGED), member.site
