// Sends the microphone to the server, and draws what comes back.

// A slower line loses sound instead of falling behind.
const MOST_WAITING_BYTES = RATE / 2;
const PROBLEMS = {
  NotAllowedError: "The browser may not use the microphone. Allow it in the address bar, and press Start again.",
  NotFoundError: "No microphone was found. Plug one in, and press Start again.",
};

class Live {
  constructor(root, data) {
    Object.assign(this, { root, data, running: false });
    this.part = (id) => root.querySelector(`#${id}`);
    this.charts = new Charts(this.part, data.palette);
    this.tracker = new TargetTracker(data);
    this.bars = new Map();
    for (const [name, ink] of data.emotions) {
      this.bars.set(name, Object.assign(document.createElement("i"), { style: `background: ${ink}` }));
      this.part("chances").append(Object.assign(document.createElement("span"), { textContent: name }), this.bars.get(name));
    }
    this.part("toggle").onclick = (event) => event.detail > 1 || (this.running ? this.stop() : this.start());
    this.part("toggle").disabled = false;
    for (const page of ["analyze", "explore"]) {
      this.part(page).onclick = () => this.hand({ page, sound: this.microphone.base64 });
    }
    this.watcher = new ResizeObserver(() => this.draw());
  }

  update(data) {
    const voiceChanged = data.voice !== this.data.voice;
    this.data = data;
    this.tracker.setTargets(data);
    this.part("follow").hidden = !data.contour.length;
    if (this.running && voiceChanged && this.socket) this.connect();
    this.draw();
  }

  async start() {
    this.charts.reset();
    this.tracker = new TargetTracker(this.data);
    this.show(true, "Waiting for the microphone…");
    try {
      const microphone = (this.microphone = new Microphone((start, chunk) => this.send(start, chunk)));
      await microphone.open();
      if (microphone.closed) return;
    } catch (error) {
      if (this.running) this.stop(PROBLEMS[error.name] ?? `The microphone did not start: ${error.message}`);
      return;
    }
    this.connect();
    this.show(true, "Listening. Nothing is stored.");
    const next = () => {
      this.charts.hear(this.microphone.analyser, this.microphone.frame);
      this.draw();
      this.animation = requestAnimationFrame(next);
    };
    next();
  }

  connect() {
    this.disconnect();
    this.socket = new WebSocket(`${this.data.url.replace(/^http/, "ws")}?voice=${this.data.voice}`);
    this.socket.onmessage = ({ data }) => this.receive(JSON.parse(data));
    this.socket.onclose = () => this.stop("The connection to the server was lost. Press Start to go on.");
  }

  disconnect() {
    if (this.socket) Object.assign(this.socket, { onmessage: null, onclose: null }).close();
    this.socket = null;
  }

  send(start, chunk) {
    if (this.socket?.readyState !== WebSocket.OPEN || this.socket.bufferedAmount > MOST_WAITING_BYTES) return;
    const message = new Uint8Array(4 + chunk.byteLength);
    new DataView(message.buffer).setUint32(0, start, true);
    message.set(new Uint8Array(chunk.buffer), 4);
    this.socket.send(message);
  }

  receive({ error, first, frames, emotion, note }) {
    if (error) return this.stop(error);
    if (frames) {
      this.charts.take(first, frames);
      this.tracker.addFrames(first, frames);
      const [pitch, lower, upper] = frames.at(-1).map(Math.round);
      if (pitch) this.part("pitch-now").textContent = `${pitch} Hz`;
      if (pitch) this.part("vowel-now").textContent = `F1 ${lower}, F2 ${upper}`;
      return;
    }
    if (note) this.part("status").textContent = note;
    this.part("headline").textContent = emotion?.headline ?? "No speech";
    for (const [name, bar] of this.bars) bar.style.width = `${100 * (emotion?.probabilities[name] ?? 0)}%`;
    if (emotion) this.part("arousal").style.left = `${50 + 50 * emotion.arousal}%`;
  }

  stop(problem) {
    cancelAnimationFrame(this.animation);
    this.disconnect();
    this.microphone?.close();
    const seconds = Math.round(((this.microphone?.chunks.length ?? 0) * CHUNK) / RATE);
    this.show(false, problem ?? (seconds ? `This page still holds the last ${seconds} s.` : "Stopped."), problem);
    for (const page of ["analyze", "explore"]) this.part(page).hidden = !seconds;
  }

  show(running, words, problem = false) {
    this.running = running;
    this.root.classList.toggle("on", running);
    this.part("toggle").textContent = running ? "Stop" : "Start";
    Object.assign(this.part("status"), { textContent: words, className: problem ? "problem" : "" });
    this.part("analyze").hidden = this.part("explore").hidden = true;
  }

  draw() {
    this.charts.draw(this.microphone?.frame ?? 0, this.data, getComputedStyle(this.root).color, this.tracker.hitWords);
    showOutcomes(this.part("outcomes"), this.tracker.listOutcomes());
  }
}

// It outlives the component, so that the recording and its charts are still there after a page switch.
let live;

// Streamlit calls this again at each rerun, which must not interrupt the microphone.
export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".live");
  live ??= root.live = new Live(root, data);
  if (root !== live.root) root.replaceWith(live.root);
  live.watcher.observe(live.root);
  live.hand = (value) => setTriggerValue("handed", value);
  live.update(data);
  return () => {
    if (live.running) live.stop();
    live.watcher.disconnect();
  };
}
