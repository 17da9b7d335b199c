"""A workbook's cell as the spreadsheet shows it."""

import datetime
import re
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal, localcontext
from fractions import Fraction
from typing import Any

ERROR_VALUES = ("#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!")
EXACT_DIGITS = 15  # a spreadsheet keeps no more of a number
LOCAL_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd h:mm"}  # each reader's Excel shows its own way
LITERAL = r'"[^"]*"|\\.|[_*].|\[[^\]]*\]'
NUMBER_TOKEN = re.compile(rf"{LITERAL}|[#0?][#0?,]*(?:\.[#0?]+)?(?:E[+-]0+)?|General|.", re.IGNORECASE)
DATE_TOKEN = re.compile(rf"\[[hm]+\]|{LITERAL}|AM/PM|y+|m+|d+|h+|s+|.", re.IGNORECASE)


class Shown(str):
    """A number or date as its cell shows it. The spreadsheet may have changed its spelling, so it keeps its value."""

    value: Any


@dataclass
class Unreadable:
    cause: str


def shown(value: Any, number_format: str) -> Any:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        if abs(value) >= 10**EXACT_DIGITS:
            return Unreadable(
                f"a number of more than {EXACT_DIGITS} digits, which a spreadsheet rounds; format it as text"
            )
        text = Shown(_number(exact(value), number_format))
    elif isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        text = Shown(_date(value, LOCAL_DATES.get(number_format, number_format).split(";")[0]))
    else:
        return value
    text.value = value
    return text


def exact(number: float) -> Decimal:
    return Decimal(number if isinstance(number, int) else f"{number:.{EXACT_DIGITS}g}")


def _number(value: Decimal, number_format: str) -> str:
    sections = number_format.split(";")  # for positive numbers, negative ones and zero
    place = 1 if value < 0 and sections[1:] else 2 if not value and sections[2:] else 0
    tokens, sign = NUMBER_TOKEN.findall(sections[place]), "-" * (value < 0 and not place)
    value = abs(value) * 100 ** tokens.count("%")
    patterns = [token for token in tokens if token[0] in "#0?"]
    if "/" in tokens and patterns[1:]:
        whole, part = divmod(Fraction(value).limit_denominator(10 ** len(patterns[-1]) - 1), 1)
        return sign + (" ".join(map(str, filter(None, [whole, part]))) or "0")
    digits, is_mask, parts = f"{value:.0f}".zfill(len("".join(patterns))), len(patterns) > 1, []
    for token in tokens:
        if token[0] not in "#0?":
            parts.append(f"{value.normalize():f}" if token.lower() in ("general", "@") else _literal(token))
        elif not is_mask:
            parts.append(_digits(value, token))
        else:  # a mask such as 000-0000, whose first part takes what the others leave
            taken = len(digits) - len("".join(patterns := patterns[1:]))
            parts.append(digits[:taken])
            digits = digits[taken:]
    return sign + "".join(parts).strip()


def _digits(value: Decimal, pattern: str) -> str:
    mantissa, is_scientific, _ = pattern.upper().partition("E")
    whole, _, decimals = mantissa.partition(".")
    if is_scientific:
        return f"{float(value):.{len(decimals)}E}"
    with localcontext(rounding=ROUND_HALF_UP):
        value /= 1000 ** (len(whole) - len(whole.rstrip(",")))
        before, _, after = f"{value:{',' * (',' in whole.rstrip(','))}.{len(decimals)}f}".partition(".")
    after = after.rstrip("0").ljust(decimals.count("0"), "0")
    return before.zfill(whole.count("0")) + f".{after}" * bool(after)


def _date(value: Any, number_format: str) -> str:
    elapsed = value if isinstance(value, datetime.timedelta) else datetime.timedelta()
    if isinstance(value, datetime.timedelta):
        value = datetime.datetime.min + abs(value)
    tokens = DATE_TOKEN.findall(number_format)
    units = [token.lower().strip("[")[0] for token in tokens if re.fullmatch(r"\[?[ymdhs]+\]?", token.lower())]
    has_half_days, parts, place = "am/pm" in number_format.lower(), [], -1
    for token in tokens:
        if not re.fullmatch(r"\[?[ymdhs]+\]?", code := token.lower()):
            parts.append(value.strftime("%p") if code == "am/pm" else _literal(token))
            continue
        place += 1
        is_minute = code[0] == "m" and (units[place - 1 : place] == ["h"] or units[place + 1 : place + 2] == ["s"])
        if code[0] == "[":
            parts.append(str(int(elapsed.total_seconds() // (3600 if code[1] == "h" else 60))))
        elif code[0] == "y" or len(code) > 2:
            names = {"yy": "%y", "mmm": "%b", "mmmm": "%B", "ddd": "%a", "dddd": "%A"}
            parts.append(value.strftime(names.get(code, "%Y" if code[0] == "y" else "%b")))
        else:
            unit = (
                "%M" if is_minute else {"m": "%m", "d": "%d", "h": "%I" if has_half_days else "%H", "s": "%S"}[code[0]]
            )
            parts.append(str(int(value.strftime(unit))).zfill(len(code)))
    return "".join(parts).strip()


def _literal(token: str) -> str:
    if token.startswith("["):  # a colour, a locale, or a currency as in [$€-407]
        return token[2:-1].partition("-")[0] if token.startswith("[$") else ""
    return token if len(token) == 1 else "" if token[0] in "_*" else token[1:].removesuffix('"')
