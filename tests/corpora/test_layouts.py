import hashlib
import io
import shutil
import threading
import zipfile
from dataclasses import astuple, replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from harness.stores import search_clips
from ser.corpora import downloads
from ser.corpora.clip_metadata import labels_to_metadata
from ser.corpora.labelled_files import read_corpus
from ser.corpora.layouts import exclude_extra_audio
from ser.corpora.sources import CorpusError, index_uploaded_files
from ser.workflows.library.corpora import list_corpora
from ser.workflows.library.importing import add_corpus
from ser.workflows.store.transactions import StoreError

PUBLISHER_LISTS = {
    "CREMA-D/VideoDemographics.csv": '"ActorID","Age","Sex"\r\n1001.0,51,"Male"\r\n',
    "Session1/dialog/EmoEvaluation/Ses01F_impro01.txt": (
        "[6.29 - 8.23]\tSes01F_impro01_M000\tfru\t[2.5, 2.5, 2.5]\nC-E2:\tNeutral;\t()\n"
        "[9.01 - 9.90]\tSes01F_impro01_F001\txxx\t[2.5, 2.5, 2.5]\n"
    ),
    "LA/ASVspoof2019.LA.cm.dev.trl.txt": "LA_0079 LA_D_1 - - bonafide\nLA_0079 LA_D_2 - A01 spoof\n",
    "LA/ASVspoof2019.LA.asv.dev.gi.trl.txt": "LA_0001 LA_D_1 bonafide nontarget\n",
    "PA/ASVspoof2019.PA.cm.dev.trl.txt": "PA_0079 PA_D_3 aaa AB spoof\n",
    "protocol_V2/ASVspoof2017_V2_dev.trl.txt": "D_4.wav spoof M0011 S01 E01 P01 R01\n",
    "keys/PA/CM/trial_metadata.txt": "PA_0010 PA_E_6 R3 M3 d4 r1 m1 s4 c4 spoof notrim eval\n",
    "keys/PA/ASV/trial_metadata.txt": "PA_0099 PA_E_6 R3 M3 d4 r1 m1 s4 c4 spoof notrim eval\n",
    "CM_protocol/cm_train.trn": "T1 T1_7 human human\nT1 T1_8 S1 spoof\n",
    "keys/DF/CM/trial_metadata.txt": "LA_0023 DF_E_5 nocodec asvspoof A14 spoof notrim eval\n",
}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("wav/03a01Fa.wav", "emodb-03 m 31 de happy natural"),
        ("wav/16b10Ab.wav", "emodb-16 f 31 de fearful natural"),
        ("Actor_12/03-01-06-01-02-01-12.wav", "ravdess-12 f en fearful natural"),
        ("03-01-02-01-02-01-01.wav", "ravdess-01 m en calm natural"),
        ("CREMA-D/AudioWAV/1001_IEO_DIS_HI.wav", "cremad-1001 m 51 en disgusted natural"),
        ("YAF_pleasant_surprised/YAF_back_ps.wav", "tess-YAF f 26 en surprised natural"),
        ("AudioData/DC/sa01.wav", "savee-DC m adult en sad natural"),
        ("ALL/JK_a01.wav", "savee-JK m adult en angry natural"),
        ("Anger_C_A_abajo.wav", "child es angry natural"),
        ("Happiness_F_B_L1_de nuevo.wav", "f adult es happy natural"),
        ("Session1/sentences/wav/Ses01F_impro01_M000.wav", "iemocap-01M m adult en frustrated natural"),
        ("Session1/sentences/wav/Ses01F_impro01_F001.wav", "iemocap-01F f adult en natural"),
        ("LA/flac/LA_D_1.flac", "LA_0079 natural"),
        ("LA/flac/LA_D_2.flac", "LA_0079 synthetic A01"),
        ("PA/flac/PA_D_3.flac", "PA_0079 replay"),
        ("flac/PA_E_6.flac", "PA_0010 replay"),
        ("OAF_neutral/OA_bite_neutral.wav", "tess-OAF f 64 en neutral natural"),
        ("AudioWAV/1040_ITH_SAD_X.wav", "cremad-1040 en sad natural"),
        ("dev/D_4.wav", "M0011 replay"),
        ("flac/DF_E_5.flac", "LA_0023 synthetic A14"),
        ("T1/T1_7.wav", "T1 natural"),
        ("T1/T1_8.wav", "T1 synthetic S1"),
        ("mine/Fake/Anger/ann/1.wav", "angry synthetic"),
        ("mine/monday/1.wav", ""),
    ],
)
def test_read_corpus_parses_each_layout(path, expected):
    files = {name: text.encode for name, text in PUBLISHER_LISTS.items()} | {path: bytes}
    labels = read_corpus(files).entries[path].labels
    assert " ".join(filter(None, astuple(labels_to_metadata(labels)))) == expected


def read_column(column, *paths):
    return [entry.labels.get(column) for entry in read_corpus(dict.fromkeys(paths, bytes)).entries.values()]


def test_read_corpus_treats_sibling_of_emotion_directories_as_emotion_unless_placeholder():
    names = ("01_Joy", "sad 2", "Smug", "unsorted", "validation", "New folder (2)")
    assert read_column("emotion", *(f"set/{name}/1.wav" for name in names)) == [
        "happy",
        "sad",
        "smug",
        *[None] * 3,
    ]


@pytest.mark.parametrize(
    ("parents", "speakers"),
    [(("ann", "bo"), ["ann", "bo"]), (("train", "test"), [None, None]), (("real", "fake"), [None, None])],
)
def test_read_corpus_treats_parents_of_emotion_directories_as_speakers(parents, speakers):
    assert read_column("speaker", *(f"set/{parent}/angry/train/1.wav" for parent in parents)) == speakers


def test_read_corpus_prefers_directory_origin_to_file_name():
    paths = (f"{parent}/03-01-05-01-01-01-01.wav" for parent in ("fake", "real"))
    assert read_column("origin", *paths) == ["synthetic", "natural"]


def test_read_corpus_distinguishes_banglaser_from_ravdess_per_directory():
    paths = [
        f"{parent}/03-01-{code}.wav"
        for parent, unambiguous_code in (("a", "03-01-03-01-07"), ("b", "08-01-01-01-07"))
        for code in ("02-01-01-01-02", unambiguous_code)
    ]
    assert read_column("emotion", *paths) == ["sad", "angry", "calm", "surprised"]


def test_exclude_extra_audio_drops_duplicates_and_whole_dialogues():
    clips = ["AudioWAV/1001_IEO_DIS_HI.wav", "Session1/sentences/wav/x/Ses01F_impro01_M000.wav"]
    extras = ["AudioMP3/1001_IEO_DIS_HI.mp3", "Session1/dialog/wav/Ses01F_impro01.wav"]
    assert exclude_extra_audio(clips + extras) == clips
    assert exclude_extra_audio(extras) == extras


def test_add_corpus_prefers_table_to_file_name_and_reads_origin_from_label(speak):
    table = b"file,label,sex\n03a01Fa.wav,fake,\n08a01Wa.wav,Sadness,\n"
    add_corpus(
        index_uploaded_files([("t.csv", table), ("03a01Fa.wav", speak(0)), ("08a01Wa.wav", speak(1))]), "x"
    )
    assert search_clips(order="Name")[["emotion", "origin", "sex"]].to_numpy().tolist() == [
        ["happy", "synthetic", "m"],
        ["sad", "natural", "f"],
    ]


def build_zip(**files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zip_file:
        for name, data in files.items():
            zip_file.writestr(name, data)
    return archive.getvalue()


def test_zip_import_rejects_excessive_compression_and_low_disk_space(speak, monkeypatch):
    with pytest.raises(CorpusError, match="would unpack to 210 MB"):
        index_uploaded_files(
            [("a.zip", build_zip(**{f"{number}.wav": bytes(30 * 2**20) for number in range(7)}))]
        )
    usage = shutil.disk_usage(".")._replace(free=2**20)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(StoreError, match="disk is nearly full"):
        add_corpus(index_uploaded_files([("a.zip", build_zip(**{"a.wav": speak()}))]), "x")
    assert list_corpora() == []


def test_corpus_download_requires_consent_and_matching_checksum(earmark, speak, tmp_path, monkeypatch):
    tables = {
        "emodb/db.files.csv": "file,speaker\nwav/03a01Fa.wav,3",
        "emodb/db.emotion.csv": "file,emotion\n",
    }
    archive = build_zip(**{"emodb/wav/03a01Fa.wav": speak()}, **tables)
    (tmp_path / "served.zip").write_bytes(archive)
    monkeypatch.setattr(downloads, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        server_url = f"http://127.0.0.1:{server.server_port}"

        def add_emodb(*options, **changes):
            monkeypatch.setitem(
                downloads.DOWNLOADS, "emodb", replace(downloads.DOWNLOADS["emodb"], **changes)
            )
            return earmark("corpus", "add", "emodb", *options)

        declined = add_emodb(url=f"{server_url}/missing.zip")
        assert declined.returncode == 1
        assert "CC BY 4.0" in declined.stderr
        assert "GET" not in declined.stderr
        assert "cannot be downloaded" in add_emodb("--accept-licence").stderr
        assert (
            "does not match its checksum"
            in add_emodb("--accept-licence", url=f"{server_url}/served.zip").stderr
        )
        assert (
            add_emodb("--accept-licence", checksum=f"md5:{hashlib.md5(archive).hexdigest()}").returncode == 0
        )
        server.shutdown()
    assert search_clips()[["corpus", "speaker", "label"]].to_numpy().tolist() == [
        ["emodb", "emodb-03", "happy"]
    ]
