"""Tells the columns that only sound personal, such as a product's `name` and `email_sent_at`.

A wrong yes leaves a column unmasked, so words that may stand for any record, as `item` and `dataset`, are left out.
"""

import re
from collections.abc import Collection

from faucet_dagster.adoption.init.people import names_a_role, names_personal_data, spaced

# Their names are often those of people too: Calvin Klein, Charlotte, April.
_NEVER_PEOPLE = "product|brand|colou?r|month|cit(y|ie)|town|capital|state|county|countie|countr(y|ie)|airport"
_THINGS = (
    f"{_NEVER_PEOPLE}|(line|order|menu) item|sku|inventor(y|ie)|categor(y|ie)|tag|label|plan|campaign|currenc(y|ie)"
    "|store|shop|warehouse|station|region|department|compan(y|ie)|organi[sz]ation|project|course|movie|book|genre"
    "|job|task|repo|repositor(y|ie)|package|service|engine|metric|data source"
)
_TABLE_SUFFIX = r"( ([0-9]+|raw|data|dataset|table|export|list|catalog|code)s?)*"
_NEVER_A_PERSON = re.compile(rf"\b({_NEVER_PEOPLE})s?( name)?{_TABLE_SUFFIX}$")
_THING = re.compile(rf"\b({_THINGS})s?{_TABLE_SUFFIX}$")
_OF_THINGS_ONLY = re.compile(r"\b(sku|ean|gtin|upc|isbn|barcode|price|stock|population|namespace)$")
_OF_PEOPLE = re.compile(r"\b(by|of|per|people|staff|age|gender|sex|salary)\b")
_BARE_NAME = re.compile(r"(full )?name|((?P<whose>\w+) )?display name")
_ATTRIBUTE = re.compile(
    r"^(is|has) |mail (verified|confirmed)$|address id$|mobile app$"
    r"| (at|on|date|(?<!day )time|type|kind|status|count|rate|rating|sent|opened|model|os|version|subject"
    r"|campaign|template|domain|provider|method|consent|opt (in|out))$"
)
_BIRTH = re.compile(r"\b(birth(day|date)?|born|dob|geburts\w+|naissance|nacimiento)\b(?! rate)")
_VERSION = re.compile(r"\b(version|firmware|build|release|user ?agent)$")


def is_attribute(name: str) -> bool:
    """Whether it tells something about a personal value and is not that value, as `phone_type` does."""
    return bool(_ATTRIBUTE.search(spaced(name))) and not _BIRTH.search(spaced(name))


def holds_versions(name: str) -> bool:
    """A version such as 10.2.0.1 passes for an IP address."""
    return bool(_VERSION.search(spaced(name)))


def names_a_thing(name: str, parent: str, siblings: Collection[str]) -> bool:
    """Whether it is the `name` in a table or an object that, by its own name or by its other keys, is of things."""
    if not _is_bare_name(name):
        return False
    if never_names_people(name, parent):
        return True
    others = [other for other in siblings if not _is_bare_name(other)]
    if _is_of_people(parent) or any(names_personal_data(other) or _is_of_people(other) for other in others):
        return False
    return bool(_THING.search(spaced(parent))) or any(_OF_THINGS_ONLY.search(spaced(other)) for other in others)


def never_names_people(name: str, parent: str) -> bool:
    """Whether its values are no people, however much they read so."""
    if _is_bare_name(name):
        return bool(_NEVER_A_PERSON.search(spaced(parent))) and not _is_of_people(parent)
    return bool(_NEVER_A_PERSON.search(spaced(name))) and not _OF_PEOPLE.search(spaced(name))


def _is_of_people(name: str) -> bool:
    return bool(_OF_PEOPLE.search(spaced(name))) or any(map(names_a_role, spaced(name).split()))


def _is_bare_name(name: str) -> bool:
    bare = _BARE_NAME.fullmatch(spaced(name))
    return bare is not None and not names_a_role(bare["whose"] or "")
