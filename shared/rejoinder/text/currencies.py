"""What a currency's code says of its amounts: their minor unit, and their sign."""

# ISO 4217, as published on 2026-01-01. Every other currency has two. Babel's digits are those that
# people write, which are none for HUF, IDR and COP, though payment APIs count hundredths of them.
_MINOR_DIGITS = {
    0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
    3: "BHD IQD JOD KWD LYD OMR TND",
    4: "CLF UYW",
}
# The signs that CLDR gives to currencies at home, where in English it gives only their codes.
_HOME_SIGNS = {
    "$": "ARS BBD BMD BND BSD BZD CLP COP CUP CVE DOP FJD GYD JMD KYD LRD MOP NAD NIO SBD SGD SRD "
    "TOP TTD UYU WST",
    "£": "EGP FKP GIP SHP SSP",
    "₺": "TRY",
    "₸": "KZT",
    "₭": "LAK",
    "₴": "UAH",
    "₽": "RUB",
    "₵": "GHS",
    "₾": "GEL",
    "₲": "PYG",
    "₮": "MNT",
    "₼": "AZN",
    "₦": "NGN",
    "₡": "CRC",
}


def minor_digits(currency: str) -> int:
    for digits, codes in _MINOR_DIGITS.items():
        if currency in codes.split():
            return digits
    return 2


def has_sign(currency: str, sign: str, language: str) -> bool:
    if currency in _HOME_SIGNS.get(sign, "").split():
        return True
    if (country := sign[:-1]) and currency.startswith(country):  # as in US$
        return True
    from babel.numbers import get_currency_symbol

    return any(sign in get_currency_symbol(currency, locale) for locale in (language, "en"))
