"""Speech, music and other sounds from Debian's packages."""

from functools import cache
from pathlib import Path

from training.data.seeds import derive_seed

# Maps a collection name to its Debian package and its glob pattern under /usr/share.
_COLLECTIONS = {
    "en_US_f_Allison": ("asterisk-core-sounds-en-wav", "asterisk/sounds/en_US_f_Allison/*.wav"),
    "fr_CA_f_June": ("asterisk-core-sounds-fr-wav", "asterisk/sounds/fr_CA_f_June/*.wav"),
    "it_IT_m_Carlo": ("asterisk-core-sounds-it-wav", "asterisk/sounds/it_IT_m_Carlo/*.wav"),
    "ru_RU_f_IvrvoiceRU": ("asterisk-core-sounds-ru-wav", "asterisk/sounds/ru_RU_f_IvrvoiceRU/*.wav"),
    "cs_CZ_f_fillets": ("fillets-ng-data-cs", "games/fillets-ng/sound/*/cs/*-m-*.ogg"),
    "cs_CZ_m_fillets": ("fillets-ng-data-cs", "games/fillets-ng/sound/*/cs/*-v-*.ogg"),
    "nl_NL_f_fillets": ("fillets-ng-data-nl", "games/fillets-ng/sound/*/nl/*-m-*.ogg"),
    "nl_NL_m_fillets": ("fillets-ng-data-nl", "games/fillets-ng/sound/*/nl/*-v-*.ogg"),
    "hold music": ("asterisk-moh-opsound-wav", "asterisk/moh/*.wav"),
    "drascula": ("drascula-music", "scummvm/drascula/audio/*.ogg"),
    "hyperrogue": ("hyperrogue-music", "hyperrogue/music/*.ogg"),
    "singularity": ("singularity-music", "games/singularity/music/*.ogg"),
    "animals": ("tuxpaint-stamps-default", "tuxpaint/stamps/animals/**/*.ogg"),
    "household": ("tuxpaint-stamps-default", "tuxpaint/stamps/household/**/*.ogg"),
    "instruments": ("tuxpaint-stamps-default", "tuxpaint/stamps/hobbies/**/*.ogg"),
}
# One music collection per fold.
MUSIC_COLLECTIONS = ("hold music", "drascula", "hyperrogue", "singularity")
SOUND_CATEGORIES = ("animals", "household", "instruments")
# One prompt is a recording of monkeys, and Tux Paint's descriptions are spoken.
_EXCLUDED_NAME_PARTS = ("monkeys", "_desc")


@cache
def list_files(name: str) -> list[Path]:
    """Return the paths of the collection `name` in a fixed pseudorandom order."""
    package, pattern = _COLLECTIONS[name]
    paths = [
        path
        for path in Path("/usr/share").glob(pattern)
        if not any(map(path.name.count, _EXCLUDED_NAME_PARTS))
    ]
    if not paths:
        raise SystemExit(f"Training needs Debian's {package}. Install it.")
    return sorted(paths, key=lambda path: (derive_seed(path.name), path))
