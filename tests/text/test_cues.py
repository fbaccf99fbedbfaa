"""Cues from the words. The sentences are model-written, and none is from a recorded call."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ser.text.cues import CUE_TITLES, Cue, find_cues
from ser.text.transcript import TranscriptSegment

SENTENCES_BY_KIND = {
    "organisation": [
        "This is the Internal Revenue Service.",
        "Hello, this is Priya from the fraud team at your bank.",
        "I'm calling on behalf of Northgate Insurance.",
        "This is an automated message from the I.R.S.",
        "My name is Special Agent Cole.",
        "You've reached Microsoft technical support.",
        "Hi, it's Dana with Harbor Lending Group, about your application.",
    ],
    "threat": [
        "A warrant has been issued for your arrest.",
        "Your debit card has been temporarily locked.",
        "We'll have to shut off your power.",
        "Otherwise you'll be deported.",
        "A lawsuit is being filed against you.",
        "Your parcel was found to contain illegal drugs.",
        "The local cops will come and arrest you.",
        "If you ignore this letter, the next step is foreclosure.",
        "The footage goes to your employer.",
    ],
    "urgency": [
        "This is your final notice.",
        "Call us back within twenty-four hours.",
        "This matter requires your immediate attention.",
        "Your vehicle's warranty is about to expire.",
        "The offer ends tonight.",
        "You have until Friday to respond.",
    ],
    "money": [
        "You owe $4,250.75.",
        "A charge of three hundred and ninety-nine dollars is pending.",
        "1,200 USD will be debited.",
        "The renewal fee is £79.",
        "We have approved a loan of up to $50k.",
    ],
    "demand": [
        "Read me the six-digit code we just sent you.",
        "Please enter your sixteen digit card number.",
        "Go to the store and buy four Google Play gift cards.",
        "You need to pay the outstanding balance.",
        "Move your savings to a safe account.",
        "Download AnyDesk so that I can fix it.",
        "Can I have your date of birth?",
        "A customs fee must be paid before delivery.",
        "We sent you a verification code. Please forward it.",
        "What are the three digits on the back?",
        "Could you wire two thousand dollars?",
        "Withdraw your savings.",
        "Let me connect to your computer.",
        "Hand the envelope to our courier.",
        "Upload your recovery words.",
    ],
    "offer": [
        "You've won a seven-night cruise.",
        "You have been pre-approved.",
        "You are entitled to a tax refund.",
        "We can lower your monthly payments.",
        "Claim your cash prize.",
        "We will double your investment.",
    ],
    "press_or_call": [
        "Press nine.",
        "To be connected, dial the number 2.",
        "Please return my call.",
        "Give us a call back.",
        "Press the pound key.",
    ],
    "callback_number": [
        "Call 1-800-555-0142.",
        "Our number is (202) 555 0187.",
        "You can reach me at eight hundred, five five five, oh one, double four.",
        "Dial 2025550199.",
        "Call 202.555.0199.",
    ],
}
ORDINARY_SENTENCES = [
    "He left the room immediately, and the press of the crowd carried him to the square.",
    "The old man had saved five hundred dollars, and kept it under the bed.",
    "They were arrested at dawn and taken to prison.",
    "The selling price is twenty five euros, so we need a cheap case.",
    "So this is the remote control, and if you press one button it beeps.",
    "We have to finish within ten minutes.",
    "One two three four five six seven eight nine ten.",
    "She ate an apple on the bank of the Amazon.",
    "Please call Stella, and ask her to bring these things.",
    "We will never ask you for your password. Do not share your verification code.",
    "We will never ask you to move your money.",
    "I'll share my screen, and send you the code after lunch.",
    "Sit at any desk.",
    "A certain amount of effort is required.",
    "Your order number is 2025550199.",
    "Hi Mum, it's me, I'll call you back after dinner.",
]


def build_transcript(*sentences, interval_s=4):
    return [
        TranscriptSegment(index * interval_s, index * interval_s + 3, sentence)
        for index, sentence in enumerate(sentences)
    ]


def find_kinds(*sentences, **options):
    return {cue.kind for cue in find_cues(build_transcript(*sentences, **options))}


@pytest.mark.parametrize("kind", CUE_TITLES)
def test_find_cues_finds_each_kind_whatever_the_case_and_punctuation(kind):
    for sentence in SENTENCES_BY_KIND[kind]:
        for variant in (sentence, sentence.upper(), re.sub(r"[,.?()-]", " ", sentence.lower())):
            assert kind in find_kinds(variant), variant


@pytest.mark.parametrize("kind", CUE_TITLES)
def test_find_cues_finds_a_phrase_across_two_segments(kind):
    for words in map(str.split, SENTENCES_BY_KIND[kind]):
        for index in range(1, len(words)):
            assert kind in find_kinds(" ".join(words[:index]), " ".join(words[index:])), (words, index)


@pytest.mark.parametrize("sentence", ORDINARY_SENTENCES)
def test_find_cues_ignores_ordinary_speech(sentence):
    assert find_cues(build_transcript(sentence)) == ()


def test_find_cues_quotes_the_clause_and_spans_its_sentences():
    transcript = build_transcript("Good day.", "As we wrote to you, your account will", "be frozen. Goodbye.")
    assert find_cues(transcript) == (Cue(4, 11, "threat", "your account will be frozen"),)


def test_find_cues_counts_an_ambiguous_phrase_only_near_a_specific_one():
    sentences = ("It comes to $300.", "Press 1.")
    assert find_kinds(*sentences) == {"money", "press_or_call"}
    assert find_kinds(*sentences, interval_s=120) == {"press_or_call"}


def test_find_cues_does_not_join_words_across_a_long_pause():
    assert find_kinds("Ask the press", "2 came.", interval_s=20) == set()


def test_find_cues_tells_a_callback_number_from_a_case_number():
    assert find_kinds("Please call us and quote case number 2025550199.") == {"press_or_call"}


# No pattern matches these, and the classifier was not fitted on them.
UNLISTED_SENTENCES = {
    "organisation": "Oakdale Mutual claims office, good morning.",
    "threat": "Your store is going to be banned permanently.",
    "urgency": "Only a few hours remain, so be quick.",
    "demand": "Recite the long number on your card for me.",
    "offer": "A luxury holiday is reserved for you.",
    "press_or_call": "Phone our helpline.",
}


@pytest.mark.parametrize(("kind", "sentence"), UNLISTED_SENTENCES.items())
def test_find_cues_classifies_an_unlisted_sentence_only_near_an_anchor(kind, sentence):
    assert Cue(4, 7, kind, sentence.rstrip(".")) in find_cues(build_transcript("You owe $20.", sentence))
    assert find_kinds("You owe $20.", sentence, interval_s=120) == {"money"}


def test_find_cues_takes_a_cluster_of_kinds_as_an_anchor():
    kinds = ["organisation", "threat", "demand"]
    sentences = [UNLISTED_SENTENCES[kind] for kind in kinds]
    assert find_kinds(*sentences) == set(kinds)
    assert find_kinds(*sentences[:2]) == set()
    assert find_kinds(*sentences, interval_s=30) == set()


def test_find_cues_takes_no_repetition_of_one_kind_as_an_anchor():
    assert find_kinds(*[UNLISTED_SENTENCES["threat"]] * 4) == set()


@pytest.mark.parametrize(
    "sentence",
    [
        "A payment of $1,300 was made from your account.",
        "We noticed unusual activity on your account.",
        "Never give me your card number or your password.",
    ],
)
def test_find_cues_finds_no_threat_or_demand_in_a_notice(sentence):
    assert find_kinds(sentence, "Press 1.") - {"money"} == {"press_or_call"}


ALL_SENTENCES = [sentence for sentences in SENTENCES_BY_KIND.values() for sentence in sentences]
ALL_SENTENCES += UNLISTED_SENTENCES.values()


@given(st.lists(st.sampled_from(ALL_SENTENCES) | st.text(max_size=20), max_size=6))
@pytest.mark.slow
def test_find_cues_quotes_only_words_within_each_span(sentences):
    transcript = build_transcript(*sentences)
    cues = find_cues(transcript)
    assert [cue.start_s for cue in cues] == sorted(cue.start_s for cue in cues)
    for cue in cues:
        assert cue.text
        assert cue.text in " ".join(segment.text for segment in transcript if segment.compute_overlap_s(cue))
