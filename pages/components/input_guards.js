// Streamlit may run this again, and the same listener is added only once.
window.inputGuards ??= {
  // Streamlit's lists are React Aria's, which close at any scroll event of the page. A browser also sends one when a
  // rerun changes the height of something above, and sends each a frame late, so after the click that opened the list.
  keepListOpen(event) {
    const field = document.querySelector("[role=combobox][aria-expanded=true]");
    if (!field || !event.target.contains(field)) return;
    const { top, bottom } = field.getBoundingClientRect();
    if (bottom > 0 && innerHeight > top) event.stopImmediatePropagation();
  },

  // The second click of a double click lands on whatever the first one's rerun has put there.
  ignoreSecondClick(event) {
    if (event.detail > 1 && event.target.closest?.(".stButton, .stFormSubmitButton, [data-testid=stPopoverButton]")) {
      event.preventDefault();
      event.stopImmediatePropagation();
    }
  },

  // The recorder replaces its button at each press, which would drop the keyboard's focus.
  keepRecorderFocus(event) {
    const recorder = event.detail === 0 && event.target.closest?.("[data-testid=stAudioInput]");
    if (!recorder) return;
    const watcher = new MutationObserver(() => {
      if (document.activeElement !== document.body) return;
      recorder.querySelector("[data-testid=stAudioInputActionButton]:enabled")?.focus();
    });
    watcher.observe(recorder, { subtree: true, childList: true, attributes: true });
    setTimeout(() => watcher.disconnect(), 15000);
  },

  // A player falls silent when another starts, or the recorder does.
  playOneAtATime({ type, target }) {
    if (type === "click" && !target.closest?.("[data-testid=stAudioInput]")) return;
    for (const player of document.querySelectorAll("audio")) if (player !== target) player.pause();
  },

  // Plotly selects the point under its last hover, which a finger gives only after its tap.
  hoverBeforeTap({ target, touches: [{ clientX, clientY }] }) {
    if (target.matches?.(".nsewdrag")) target.dispatchEvent(new MouseEvent("mousemove", { clientX, clientY }));
  },
};
addEventListener("scroll", inputGuards.keepListOpen, { capture: true });
addEventListener("click", inputGuards.ignoreSecondClick, { capture: true });
addEventListener("click", inputGuards.keepRecorderFocus, { capture: true });
addEventListener("touchstart", inputGuards.hoverBeforeTap, { capture: true, passive: true });
for (const type of ["play", "click"]) addEventListener(type, inputGuards.playOneAtATime, { capture: true });

// `mediaDevices` is missing on an insecure origin.
if (navigator.mediaDevices && !inputGuards.recorderPatched) {
  inputGuards.recorderPatched = true;

  // Streamlit's recorder leaves these to the browser, which turns them on at most sample rates.
  const unprocessed = { noiseSuppression: false, echoCancellation: false, autoGainControl: false };
  const getUserMedia = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
  navigator.mediaDevices.getUserMedia = (constraints) => getUserMedia({ ...constraints, audio: constraints.audio && unprocessed });

  // It decodes a recording at the speakers' rate, and resamples by playing it back, which has no low-pass filter.
  // The decoder has one, so decoding at the target rate leaves the playback nothing to resample.
  const { decodeAudioData } = AudioContext.prototype;
  AudioContext.prototype.decodeAudioData = function (...parameters) {
    const hasRecorder = document.querySelector("[data-testid=stAudioInput]") !== null;
    return decodeAudioData.apply(hasRecorder ? new OfflineAudioContext(1, 1, recorderSampleRate) : this, parameters);
  };
}
