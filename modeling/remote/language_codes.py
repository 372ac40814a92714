"""From the language that a document states to its ISO 639-1 code."""

import re
import unicodedata

# The ISO 639-2 codes, English names and native names of the languages that the multilingual models read.
_ALIASES = """
    af: afr, afrikaans
    am: amh, amharic, አማርኛ
    ar: ara, arabic, العربية, arb
    as: asm, assamese, অসমীয়া
    az: aze, azerbaijani, azərbaycan
    be: bel, belarusian, беларуская
    bg: bul, bulgarian, български
    bn: ben, bangla, বাংলা, bengali
    br: bre, breton, brezhoneg
    bs: bos, bosnian, bosanski
    ca: cat, catalan, català
    cs: ces, cze, czech, čeština
    cy: cym, wel, welsh, cymraeg
    da: dan, danish, dansk
    de: deu, ger, german, deutsch
    el: ell, gre, greek, ελληνικά
    en: eng, english
    eo: epo, esperanto
    es: spa, spanish, español, castellano, castilian
    et: est, estonian, eesti
    eu: eus, baq, basque, euskara
    fa: fas, per, persian, فارسی, farsi, pes
    fi: fin, finnish, suomi
    fr: fra, fre, french, français
    fy: fry, western frisian, frisian, frysk
    ga: gle, irish, gaeilge
    gd: gla, scottish gaelic, gàidhlig
    gl: glg, galician, galego
    gu: guj, gujarati, ગુજરાતી
    ha: hau, hausa
    he: heb, hebrew, עברית, iw
    hi: hin, hindi, हिन्दी
    hr: hrv, croatian, hrvatski
    hu: hun, hungarian, magyar
    hy: hye, arm, armenian, հայերեն
    id: ind, indonesian, bahasa indonesia, in
    is: isl, ice, icelandic, íslenska
    it: ita, italian, italiano
    ja: jpn, japanese, 日本語
    jv: jav, javanese, jawa
    ka: kat, geo, georgian, ქართული
    kk: kaz, kazakh, қазақ тілі, қазақша
    km: khm, khmer, ខ្មែរ
    kn: kan, kannada, ಕನ್ನಡ
    ko: kor, korean, 한국어
    ku: kur, kurdish, kurdî
    ky: kir, kyrgyz, кыргызча
    la: lat, latin
    lo: lao, ລາວ
    lt: lit, lithuanian, lietuvių
    lv: lav, latvian, latviešu
    mg: mlg, malagasy
    mk: mkd, mac, macedonian, македонски
    ml: mal, malayalam, മലയാളം
    mn: mon, mongolian, монгол
    mr: mar, marathi, मराठी
    ms: msa, may, malay, bahasa melayu
    my: mya, bur, burmese, မြန်မာ
    nb: nob, norwegian bokmål, norsk bokmål
    ne: nep, nepali, नेपाली
    nl: nld, dut, dutch, nederlands, flemish
    nn: nno, norwegian nynorsk, norsk nynorsk
    no: nor, norwegian, norsk
    om: orm, oromo, oromoo
    or: ori, odia, ଓଡ଼ିଆ
    pa: pan, punjabi, ਪੰਜਾਬੀ
    pl: pol, polish, polski
    ps: pus, pashto, پښتو
    pt: por, portuguese, português
    ro: ron, rum, romanian, română
    ru: rus, russian, русский
    sa: san, sanskrit, संस्कृत भाषा
    sd: snd, sindhi, سنڌي
    si: sin, sinhala, සිංහල
    sk: slk, slo, slovak, slovenčina
    sl: slv, slovenian, slovenščina, slovene
    so: som, somali, soomaali
    sq: sqi, alb, albanian, shqip
    sr: srp, serbian, српски
    su: sun, sundanese, basa sunda
    sv: swe, swedish, svenska
    sw: swa, swahili, kiswahili
    ta: tam, tamil, தமிழ்
    te: tel, telugu, తెలుగు
    th: tha, thai, ไทย
    tl: tgl, filipino, tagalog, fil
    tr: tur, turkish, türkçe
    ug: uig, uyghur, ئۇيغۇرچە
    uk: ukr, ukrainian, українська
    ur: urd, urdu, اردو
    uz: uzb, uzbek, o‘zbek
    vi: vie, vietnamese, tiếng việt
    xh: xho, xhosa, isixhosa
    yi: yid, yiddish, ייִדיש, ji
    zh: zho, chi, chinese, 中文, cmn, mandarin
"""
# Values that exports use for a missing language. Those that start with q are X's tags for posts without words.
_PLACEHOLDERS = """
    ?, ??, auto, detect, mis, missing, mixed, mul, multi, multilingual, multiple, n/a, #n/a, na, <na>, nan, nil, none,
    null, other, qam, qct, qht, qme, qst, un, und, undefined, undetermined, unk, unknown, unspecified, xx, xxx, zxx
"""


def _normalize_name(name: str) -> str:
    """Fold case and drop accents, so that `Francais` and `FRANÇAIS` are equal."""
    decomposed = unicodedata.normalize("NFD", name.strip().casefold())
    return "".join(character for character in decomposed if not unicodedata.combining(character))


_CODE_BY_ALIAS: dict[str, str | None] = dict.fromkeys(map(_normalize_name, _PLACEHOLDERS.split(","))) | {
    _normalize_name(alias): code
    for code, aliases in re.findall(r"(\w+): (.+)", _ALIASES)
    for alias in aliases.split(",")
}


def parse_language_code(tag: str | None) -> str | None:
    """`en-GB`, `eng` and `English (US)` are all `en`. A placeholder such as `unknown` is None, which means "detect".

    Any other value is returned in lower case, without its region.
    """
    language = re.split("[-_(]", tag or "")[0].strip().lower()
    return _CODE_BY_ALIAS.get(_normalize_name(language), language or None)
