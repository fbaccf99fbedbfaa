"""The default texts that participants see besides the questions. A study stores custom wording under these keys."""

MINOR_AGE_GROUPS = ("under 13", "13-17")
AGE_GROUPS = (*MINOR_AGE_GROUPS, "18-29", "30-44", "45-59", "60 or over")
SEXES = {"f": "Female", "m": "Male", "other": "Other", "": "Prefer not to say"}

ENTRY_TEXTS = {
    "ask_id": "Your participant or worker id",
    "wrong_id": "An id has only letters and digits. Copy it from your profile.",
    "continue": "Continue",
    "agree": "I agree, start",
    "decline": "I do not agree",
    "needs_cookie": "The study keeps your place with a cookie. Allow cookies, and open it in a tab of its own.",
    "open": "Open the study",
    "other_browser": "This participant id has already begun the study in another browser. Carry on there, or open "
    "your private link from there. If you have lost both, ask the researcher for your private link.",
    "wrong_link": "Nothing is stored under this private link: it is incomplete, or you have withdrawn.",
    "signed_out": "This browser is no longer signed in to the study. Open your study link again.",
    "paused": "This study is paused. Try again later.",
    "closed": "This study has closed.",
}
LISTENING_TEXTS = {
    "length": "Clips to hear: up to {count}.",
    "practice_intro": "Practice. These clips do not count, and you will see the expected answers.",
    "practice_place": "Practice clip {number} of {total}",
    "clip_place": "Clip {number} of {total}",
    "pair_place": "Pair {number} of {total}",
    "endless_place": "Clip {number}",
    "progress": "Progress through the clips",
    "play": "Play",
    "play_again": "Play again",
    "loading": "Loading…",
    "playing": "Playing",
    "playing_first": "Playing the first clip",
    "playing_second": "Playing the second clip",
    "not_loaded": "The clip did not load. Press Play to try again.",
    "hear_first": "Hear it out, then answer",
    "too_soon": "Play the clip to its end first.",
    "choose": "Choose your answer",
    "choose_several": "Choose all that apply.",
    "optional": "You may leave this empty.",
    "cant_tell": "Can't tell",
    "next": "Next",
    "right": "Right: {answer}.",
    "expected": "The expected answer was: {answer}.",
    "undo": "Undo last answer",
    "report": "This clip is broken",
    "keys": "Number keys answer. Space plays. Backspace undoes.",
    "saving": "Saving…",
    "saved": "Saved",
    "offline": "No connection. Trying again…",
    "changed": "The study's questions have changed. Reload the page.",
    "waiting": "Other listeners are hearing the remaining clips. Please wait: this page carries on by itself.",
    "paused_midway": "The study is paused and your answers are saved. This page carries on when it opens again.",
    "done": "That was the last clip.",
    "heard_all": "You have heard every clip that needs a listener. Thank you! There may be more later.",
    "finish": "Finish",
}
HEADPHONE_TEXTS = {
    "needs_headphones": "You need headphones.",
    "test_intro": "Headphone test. Put your headphones on and set a comfortable volume. "
    "You need {needed} right answers out of {total}.",
    "test_place": "Test {number} of {total}",
    "test_again": "That was not enough to pass. Check that you are wearing headphones, and try once more.",
    "screened_out": "This study needs headphones, and the test did not find any. Thank you for trying.",
}
RECORDING_TEXTS = {
    "sentences": "Sentences to record: {count}. You need a microphone and a quiet room.",
    "age": "Your age",
    **{f"age:{group}": group for group in AGE_GROUPS},
    "sex": "Your sex",
    **{f"sex:{key}": label for key, label in SEXES.items()},
    "language": "The language that you will speak",
    "guardian": "I am this speaker's parent or guardian. I have read the consent text, and I agree.",
    "incomplete": "Give your age group, your sex and the language that you will speak.",
    "no_guardian": "Anyone under 18 needs the consent of a parent or guardian. Ask them to tick the box.",
    "sentence_place": "Sentence {number} of {total}",
    "say": "Say this",
    "say_acted": "Say this, sounding {manner}",
    "say_disguised": "Say this in a disguised voice: {manner}",
    "record": "Record, listen back, and record again if you like",
    "keep": "Keep this recording",
    "keeping": "Saving your recording…",
    "not_recording": "This study is not taking recordings now. Those that you have made are saved.",
}
EXIT_TEXTS = {
    "finished": "You have finished. Thank you!",
    "turned_away": "This study has all the answers that it needs. Thank you for coming.",
    "left": "You have left the study. Thank you for your time.",
    "careless": "The study has ended for you, as your answers could not be used. The researcher can review this.",
    "repeat_submission": "You have already taken part, and this study takes one submission from each person. "
    "Please return this one.",
    "code": "Your completion code:",
    "other_code": "Your code:",
    "own_code": "If you write to the researcher, quote {code}.",
    "return": "Return to the platform",
    "more": "Continue elsewhere, stop or withdraw",
    "private_link": "This private link carries on in another browser, and lets you withdraw later. Don't share it.",
    "stop": "Stop here",
    "stop_warning": "What you have given is kept, but you will not have finished, and cannot carry on.",
    "stop_confirm": "Leave the study",
    "withdraw": "Withdraw",
    "withdraw_warning": "This erases all that you gave to this study, and the record that you would be paid from. "
    "The study keeps only a one-way hash that recognises you if you come back, and any check that you failed.",
    "withdraw_confirm": "Erase it all",
    "withdrawn": "You have withdrawn. Everything that you gave to this study has been erased.",
}
TEXTS = ENTRY_TEXTS | LISTENING_TEXTS | HEADPHONE_TEXTS | RECORDING_TEXTS | EXIT_TEXTS
