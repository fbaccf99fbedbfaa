"""The labelled corpora as one table."""

from functools import cache
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from training.data import debian
from training.data.seeds import derive_seed

EMOTION_CORPORA = ("emodb", "ravdess", "nemo", "ased", "tess", "cremad", "banglaser", "eyase", "aesdd")
AROUSAL_CORPUS = "baved"
CHILDREN_CORPUS = "besd"
WORD_CORPUS = "debian-words"
MULTI_SESSION_CORPUS = "interviews"
UNACTED_CORPORA = ("common_voice", "hyke", "conversations")
VOICE_CORPORA = (
    "arctic_vc", "asvspoof2019_la", "bigvgan", "diffvc", "edge_tts", "fillets", "freevc", "hifigan", "librispeech",
    "speechocean762", "telephone", "vcc2016", "vcc2020", "vits", "yourtts",
)  # fmt: skip
PAGE_CORPORA = ("demo_pages", "recent_pages", "new_generators")
# Natural speech that tests the speaker projection and the emotion head, which must not be trained on it.
RESERVED_CORPORA = (MULTI_SESSION_CORPUS, CHILDREN_CORPUS)
# All other corpora were saved as Opus, which is rare in users' files.
NON_OPUS_CORPORA = ("emodb", "hyke", "telephone", "fillets")
NON_SPEECH_CORPORA = ("emogator", "esc10", "music", "tuxpaint")
EVALUATION_ONLY = ("asvspoof2017", "loudspeaker", "styletts2", "hierspeechpp")
FOLD_COUNT = 4
# Maps a voice to its corpus and clip count.
_DEBIAN_VOICES = {
    "en_US_f_Allison": ("telephone", 200),
    **dict.fromkeys(("fr_CA_f_June", "it_IT_m_Carlo", "ru_RU_f_IvrvoiceRU"), ("telephone", 60)),
    **dict.fromkeys(
        (f"{locale}_{sex}_fillets" for locale in ("cs_CZ", "nl_NL") for sex in "fm"), ("fillets", 75)
    ),
}
_SENTENCE_RANGE_S = (2, 10)
_WORD_RANGE_S = (0.4, 1.1)
_WORDS_PER_VOICE = 150
_MUSIC_EXCERPT_COUNT = 100
_MUSIC_EXCERPT_S = 6
# Each fold holds out whole corpora, so that their microphones and rooms are unseen, as a user's are.
_CORPUS_FOLDS = (
    ("emodb", "ased", "aesdd", "vcc2016", "baved", "interviews"),
    ("ravdess", "telephone", "eyase", "conversations"),
    ("nemo", "banglaser", "hyke", "asvspoof2019_la", "besd"),
    ("cremad", "tess", "fillets", "edge_tts"),
)
# Recent pages that are not among the demo pages too, in folds of about equal size.
_PAGE_FOLDS = (
    ("indextts", "indextts2", "anonymisers", "phonos"),
    ("maskgct", "metis", "nanovoice", "ming_uniaudio", "elevenlabs_stock"),
    ("rtcfake", "rtcfake_calls", "rt_vc", "ssr_speech", "openai_ptbr", "normtoken"),
    ("daien_tts", "kalle", "stablevc", "zipvoice", "palindromic_vc"),
)
# EmoBox's folds, by actor.
_RAVDESS_FOLDS = (
    {1, 11, 20, 21},
    {4, 10, 12, 14},
    {8, 9, 19, 23},
    {3, 5, 7, 24},
    {2, 15, 16, 18},
    {6, 13, 17, 22},
)
_SEGMENT_S = 3.0
_MIN_SEGMENT_S = 1.5
_SPOOF_ORIGINS = ("tts", "vc", "vocoded")


@cache
def read_corpora(data_directory: Path) -> pd.DataFrame:
    """Return one row per clip, identified by the `clip` column.

    `speaker_fold` partitions speakers four ways, consistently across corpora. `fold` partitions whole pages and
    corpora; it equals `speaker_fold` in corpora that have many microphones or the only child speakers.
    """
    tables = [
        pd.read_csv(labels, dtype=str, keep_default_na=False).assign(
            corpus=labels.parent.name, folder=str(labels.parent)
        )
        for labels in sorted(data_directory.glob("corpora/*/labels.csv"))
    ]
    if not tables:
        raise SystemExit(
            f"{data_directory} holds no corpora/*/labels.csv. Set the data directory with --shared."
        )
    for voice, (corpus, count) in _DEBIAN_VOICES.items():
        tables.append(_read_debian_voice(voice, corpus, count, _SENTENCE_RANGE_S))
    for voice in _DEBIAN_VOICES:
        tables.append(_read_debian_voice(voice, WORD_CORPUS, _WORDS_PER_VOICE, _WORD_RANGE_S))
    tables.append(_read_conversations(data_directory / "conversations"))
    tables.append(_read_non_speech_clips(data_directory))
    clips = pd.concat(tables, ignore_index=True).fillna("")
    clips["speaker"] = clips.speaker.mask(clips.speaker == "", clips.page)
    clips["speaker_fold"] = [derive_seed(speaker) % FOLD_COUNT for speaker in clips.speaker]
    return clips.assign(
        clip=clips.corpus + "/" + clips.file + clips.start_s.map(lambda start: start and f"@{start}"),
        path=clips.folder + "/" + clips.file,
        age=pd.to_numeric(clips.age),
        fold=_assign_folds(clips),
    ).drop(columns=["file", "folder"])


def _assign_folds(clips: pd.DataFrame) -> pd.Series:
    def map_names_to_folds(folds: tuple[tuple[str, ...], ...]) -> dict[str, int]:
        return {name: fold for fold, names in enumerate(folds) for name in names}

    explicit_folds = pd.to_numeric(clips.fold)
    pages = (
        map_names_to_folds(_PAGE_FOLDS)
        | explicit_folds.groupby(clips.page).first().drop("").dropna().to_dict()
    )
    folds = explicit_folds.fillna(clips.page.map(pages)).fillna(
        clips.corpus.map(map_names_to_folds(_CORPUS_FOLDS))
    )
    return folds.fillna(clips.speaker_fold).astype(int)


def get_ravdess_folds(clips: pd.DataFrame) -> pd.Series:
    folds = {f"ravdess-{actor:02}": fold for fold, actors in enumerate(_RAVDESS_FOLDS) for actor in actors}
    return clips.speaker.map(folds)


def is_spoof(clips: pd.DataFrame) -> pd.Series:
    return clips.origin.isin(_SPOOF_ORIGINS)


def is_reference(clips: pd.DataFrame) -> pd.Series:
    """Return a mask of the speakers who are reserved for the acceptance checks of retraining.

    The pretrained emotion, spoof and pitch-shift heads are not trained on them.
    """
    is_sampled = clips.speaker.map(lambda speaker: derive_seed("reference", speaker) % 12 == 0)
    # A corpus with few speakers contributes one named speaker, or none.
    is_small_corpus = clips.corpus.isin(["emodb", "nemo", "tess", "telephone", "fillets", "text-to-speech"])
    return (is_sampled & ~is_small_corpus) | clips.speaker.isin(["emodb-13", "nemo-WR0"])


def _read_debian_voice(voice: str, corpus: str, count: int, range_s: tuple[float, float]) -> pd.DataFrame:
    """Return the first `count` files of `voice` whose duration is within `range_s`."""
    (language, _, sex, _) = voice.split("_")
    files = (
        str(path)
        for path in debian.list_files(voice)
        if range_s[0] < soundfile.info(path).duration < range_s[1]
    )
    return pd.DataFrame({"file": islice(files, count)}).assign(
        corpus=corpus, folder="", speaker=voice, sex=sex, language=language, origin="natural"
    )


def _read_non_speech_clips(data_directory: Path) -> pd.DataFrame:
    """Return the non-speech clips. `speaker` is the sound category, and each music collection is one fold."""
    noises = sorted(data_directory.glob("acoustics/noise/*"))
    rows = [{"corpus": "esc10", "file": path, "speaker": path.name.split("-")[0]} for path in noises]
    stamps = [path for category in debian.SOUND_CATEGORIES for path in debian.list_files(category)]
    rows += [{"corpus": "tuxpaint", "file": path, "speaker": path.stem} for path in stamps]
    for fold, name in enumerate(debian.MUSIC_COLLECTIONS):
        tracks = debian.list_files(name)
        rng = np.random.default_rng(fold)
        for path in islice(cycle(tracks), _MUSIC_EXCERPT_COUNT):
            start_s = rng.uniform(0, min(soundfile.info(path).duration - _MUSIC_EXCERPT_S, 200))
            times = {"start_s": f"{max(start_s, 0):.2f}", "end_s": f"{start_s + _MUSIC_EXCERPT_S:.2f}"}
            rows.append({"corpus": "music", "file": path, "speaker": name, "fold": str(fold)} | times)
    table = pd.DataFrame(rows)
    return table.assign(file=[str(path.resolve()) for path in table.file], folder="")


def _read_conversations(directory: Path) -> pd.DataFrame:
    """Return each conversation turn split into segments of up to `_SEGMENT_S` seconds."""
    return pd.DataFrame(
        {
            "file": turn.file,
            "speaker": f"{turn.file}-{turn.speaker}",
            "start_s": f"{start_s:.2f}",
            "end_s": f"{min(start_s + _SEGMENT_S, turn.end_s):.2f}",
        }
        for turn in pd.read_csv(directory / "turns.csv").itertuples()
        for start_s in np.arange(turn.start_s, turn.end_s - _MIN_SEGMENT_S, _SEGMENT_S)
    ).assign(corpus="conversations", folder=str(directory), origin="natural")
