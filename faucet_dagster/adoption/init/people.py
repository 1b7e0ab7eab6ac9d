"""Tells the names of people, and the names of columns that are about people."""

import re
import unicodedata
from functools import cache
from importlib.resources import files

import pyarrow as pa

from faucet_dagster.core.names import words
from faucet_dagster.guardrails.masking.config import Detector
from faucet_dagster.guardrails.masking.detectors import has_finding
from faucet_dagster.guardrails.masking.personal import has_personal_name

_SECRET = re.compile(r"\b(pass(word|wd|wort|phrase)s?|pwd|cv[vc]2?|(pin|secret|token)$|(api|private|secret) ?keys?)\b")
_ROLES = (
    "doctor|physician|nurse|patient|customer|client|employee|member|person|student|teacher|author|owner|manager|user"
    "|contact|recipient|sender|applicant|guest|passenger|driver|spouse|guardian|(card|account) ?holder|assignee"
    "|beneficiary|payee|payer|buyer|candidate|subscriber|donor|attendee|participant"
    "|kunde|kundin|mitarbeiter(in)?|cliente|paciente|emergency contact|next of kin"
)
_ROLE = re.compile(rf"({_ROLES})s?|[a-z]+ed by")
_PART_OF_A_NAME = ("first", "middle", "last", "maiden")
# These go beyond what stops a run, since a proposal can be deleted and an abort cannot.
_PERSONAL = re.compile(
    rf"""\b (?:
        (?:{_ROLES}|fore|f|l|display|screen|real|billing|shipping)\ ?names? | born | mrn | addr
      | ^name\ ?[0-9]+$ | ^login$ | ^pan$ | (?:cust|emp|pat|first|last)\ (?:name|nm)
      | (?:home|work|office|business|day|mobile|contact|primary|personal|user|customer)(?:phone|e?mail)
      | (?:e?mail|ip)addr | ^cell$ | (?:cell|contact|phone|mobile)\ ?(?:number|num|nbr|no) | whats\ ?app
      | (?:credit|debit)card(?:number|num|no) | ^social$ | nino? | ^tin$ | aadhaa?r | cpf | nhs\ ?(?:number|no)
      | bank\ ?(?:account|acct)$ | acct\ ?(?:number|num|no) | imei | (?:licen[cs]e|number)\ ?plate
      | (?:twitter|instagram|linked\ ?in|facebook|skype|telegram)\ ?(?:handle|url|profile|id)
      | (?:vor|nach|familien)name | geburts(?:datum|tag) | telefon(?:nummer)? | adress?e | anschrift | stra(?:ss|ß)e
      | ^nom$ | prenom | courriel | naissance | ^nombre$ | apellidos? | correo | telefono | direccion | nacimiento
      | ^nome$ | cognome | имя | фамилия | фио | телефон | адрес
    ) \b | 氏名 | 名前 | 姓名 | 電話 | 电话 | 住所 | 生年月日""",
    re.VERBOSE,
)
_SENSITIVE = re.compile(
    r"\b(diagnos[ie]s|medical|medications?|disease|blood|disability|icd ?[0-9]*|test results?|religion|ethnicity"
    r"|^race$|gender|sex|sexual|salary|income|nationality|zip( ?code)?|post(al)? ?code|latitude|longitude)\b"
)
_COLUMN_WORDS = frozenset(
    words(
        "account amount answer area brand category city class code color colour column comment comments company "
        "condition count country currency date day department description field first group id item key kind label "
        "language last level location message model month name no note notes number order place plan price product "
        "question region result role source state status subject tag team text time title total town type unit url "
        "value word year"
    )
)
_TITLE = re.compile(r"^(mr|mrs|ms|miss|dr|prof)\.? ")
_NAME_WORD = r"[^\W\d_]+(?:[-'’][^\W\d_]+)*\.?"
_WHOLE_NAME = re.compile(rf"{_NAME_WORD}(?:,? {_NAME_WORD}){{0,4}}")
_LONGEST_NAME = 60


def names_a_secret(name: str) -> bool:
    return bool(_SECRET.search(spaced(name)))


def names_personal_data(name: str) -> bool:
    return has_personal_name(name, pa.string()) or bool(_PERSONAL.search(spaced(name)))


def names_a_role(name: str) -> bool:
    """As `doctor` and `approved_by` do."""
    return bool(_ROLE.fullmatch(spaced(name)))


def names_part_of_a_name(name: str) -> bool:
    return spaced(name) in _PART_OF_A_NAME


def names_sensitive_data(name: str) -> bool:
    """Whether it names what identifies nobody, and says much about whoever is identified."""
    return bool(_SENSITIVE.search(spaced(name)))


def is_usual_name(name: str) -> bool:
    """Whether it reads like the name of a column."""
    tests = (names_personal_data, names_a_role, names_sensitive_data)
    is_plain = not re.search("[0-9]{2}|@", name)
    return is_plain and ("_" in name or bool(_COLUMN_WORDS & set(words(name))) or any(test(name) for test in tests))


def is_person(text: str) -> bool:
    """Whether it is a name that starts with a title or with a common given name, as in `Ann Lee` and `Lee, Ann`."""
    if len(text) > _LONGEST_NAME or not _WHOLE_NAME.fullmatch(plain := _plain(text).lower().strip()):
        return False
    return bool(_TITLE.match(plain)) or re.split("[ -]", plain.rpartition(", ")[2])[0] in _given_names()


def is_value(name: str) -> bool:
    """Whether what stands in the place of a column's or a key's name is rather a personal value."""
    return is_detected(name) or is_person(name)


def is_surely_a_value(name: str) -> bool:
    """Stricter than `is_value`: a given name alone, such as `mark`, may well name a column."""
    return is_detected(name) or (" " in name and is_person(name) and not is_usual_name(name))


def is_detected(name: str) -> bool:
    """Whether a detector finds something in it."""
    return bool(has_finding(pa.array([name.encode(errors="replace")]).view(pa.string()), Detector).true_count)


def spaced(name: str) -> str:
    """Its words in lower case, with a space between them."""
    return " ".join(words(_plain(name)))


def _plain(text: str) -> str:
    """With no accents on Latin letters."""
    return re.sub("(?<=[A-Za-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", text))


@cache
def _given_names() -> frozenset[str]:
    return frozenset(files(__package__).joinpath("given_names.txt").read_text("ascii").split())
