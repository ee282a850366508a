"""Chinese, Japanese and Korean numerals, such as 三百二十 and 7万5000."""

import re

_HAN_DIGITS = dict(zip("零一二三四五六七八九〇两兩", (*range(10), 0, 2, 2), strict=True))
_POWERS = {"十": 1, "百백": 2, "千천": 3, "万萬만": 4, "亿億억": 8}
_HAN_UNITS = {unit: power for units, power in _POWERS.items() for unit in units}
_UNIT = r"(?:[万萬亿億백천억]|만(?![큼약])|百(?!分)|千(?![克米瓦卡焦]))"  # but 千克 is a kilogram
HAN_TAIL = re.compile(
    rf" ?{_UNIT}{{1,2}}(?:(?: (?=[0-9]{{1,4}}[백천만]))?[0-9][0-9,]{{0,4}}{_UNIT}{{1,2}}){{0,5}}"
    r"(?:(?:(?<=[만억万萬]) (?=[0-9],?[0-9]{2,3} ?[원円元명개]))?(?:[0-9],[0-9]{3}|[0-9]{1,4}(?![0-9])))?"
)
HAN_NUMERAL = re.compile(
    rf"[{''.join(_HAN_DIGITS)}十百千](?:[{''.join(_HAN_DIGITS)}十]|{_UNIT}){{0,20}}+"
    r"(?![共样樣些定般起分点點])"  # 一共 is "in all"; fractions and decimals are not read
)
_HAN_PIECE = re.compile(r"[0-9][0-9,]*|\S")


def scaled(value: float, power: int) -> float:
    """The value times a power of ten, without the rounding error of the product."""
    return float(f"{value * 10.0**power:.15g}")


def han_value(pending: float, text: str) -> float:
    """The value of digits and units such as 万5000 or 三百二十, after the number `pending`."""
    total, section, last_power = 0.0, 0.0, 0
    pieces = _HAN_PIECE.findall(text)
    for piece in pieces:
        if piece in _HAN_DIGITS:
            pending = pending * 10 + _HAN_DIGITS[piece]
        elif piece not in _HAN_UNITS:
            pending = float(piece.replace(",", ""))
        elif (last_power := _HAN_UNITS[piece]) < 4:
            section, pending = section + scaled(pending or 1, last_power), 0
        else:
            total, section, pending = total + scaled(section + pending, last_power), 0, 0
    if len(pieces) > 1 and pieces[-2] in _HAN_UNITS and len(pieces[-1]) == 1:
        pending = scaled(pending, last_power - 1)  # 1万5 is 15,000
    return total + section + pending
