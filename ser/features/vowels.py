"""Mean formants of the American English vowels (Peterson and Barney 1952), keyed by a word with each vowel."""

# The formant ceiling for each voice type.
CEILINGS_HZ = {"man": 5000, "woman": 5500, "child": 8000}
# The first and second formant in Hz, for each voice type in the order above.
_FORMANTS_HZ = {
    "heed": ((270, 2290), (310, 2780), (360, 3180)),
    "hid": ((390, 1990), (440, 2470), (530, 2740)),
    "head": ((530, 1850), (610, 2330), (700, 2620)),
    "had": ((660, 1730), (860, 2050), (1020, 2330)),
    "hod": ((720, 1090), (860, 1230), (1030, 1380)),
    "hawed": ((570, 840), (590, 910), (690, 1060)),
    "hood": ((440, 1020), (470, 1160), (560, 1400)),
    "who'd": ((310, 880), (380, 960), (430, 1190)),
    "hud": ((630, 1190), (760, 1410), (860, 1590)),
    "heard": ((490, 1360), (500, 1640), (570, 1810)),
}
VOWELS = {
    word: dict(zip(CEILINGS_HZ, formants_hz, strict=True)) for word, formants_hz in _FORMANTS_HZ.items()
}
