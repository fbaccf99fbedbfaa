// One stage of a study on screen. The next clip starts as soon as an answer is given, while that is being saved.

const POLL_MS = 2000;
const MESSAGES = { loading: "loading", waiting: "waiting", paused: "paused_midway", done: "done" };

class Player {
  constructor(root, data, onLeave) {
    Object.assign(this, { root, data, onLeave, feedback: null, started: false, drafts: new Map() });
    this.releaseFocusGuard = guardFocus(root);
    this.queue = { state: "loading", tokens: [], answered: 0, undo: null };
    this.sounds = new Sounds(data.audioUrl, data.parts, () => this.draw(), () => this.send({ action: "next" }));
    const events = {
      onReply: (queue) => this.receive(queue),
      onRejected: (message, action) => this.refused(message, action),
      onChange: () => this.draw(),
    };
    this.server = data.preview ? new Preview(data, events) : new Outbox(data.url, events);
    this.build();
    this.onKey = (event) => this.press(event);
    document.addEventListener("keydown", this.onKey);
    this.poll = setInterval(() => {
      // It is left "loading" if another tab has sent its answer and received the reply.
      const idle = ["waiting", "paused", "loading", "refused"].includes(this.queue.state) || this.leaving;
      if (idle && !this.saving) this.send({ action: "next" });
    }, POLL_MS);
    this.send({ action: "next" });
  }

  stop() {
    document.removeEventListener("keydown", this.onKey);
    clearInterval(this.poll);
    this.server.close();
    this.releaseFocusGuard();
    this.sounds.close();
  }

  // The page may not take the player away: it can be offline, or clips may have reopened. So keep asking.
  leave() {
    this.leaving = true;
    this.onLeave();
  }

  get saving() {
    return this.server.payloads.length > 0;
  }

  say(name, values = {}) {
    return this.data.texts[name].replace(/\{(\w+)\}/g, (blank, key) => values[key] ?? blank);
  }

  send(action) {
    this.server.send(action, { persist: action.action !== "next" });
    this.draw();
  }

  receive(queue) {
    if (queue.stage !== this.data.stage) return this.leave();
    if (this.queue.state === "refused") this.problem = null;
    this.queue = queue;
    this.leaving = false;
    if (queue.feedback) this.feedback = queue.feedback;
    if (this.feedback) this.draw();
    else this.advance();
  }

  refused(message, { action, token, answers }) {
    this.problem = this.data.reworded[message] ?? message;
    if (this.sounds.token) this.drafts.set(this.sounds.token, Object.fromEntries(this.questions.answers));
    if (answers) this.drafts.set(token, answers);
    this.sounds.select(null);
    if (action === "next") this.queue = { state: "refused", tokens: [], answered: this.queue.answered };
    else this.send({ action: "next" });
    this.draw();
  }

  // Put the first trial of the queue on screen.
  advance() {
    const { tokens, state } = this.queue;
    const token = tokens[0] ?? null;
    this.feedback = null;
    this.sounds.keep(tokens);
    if (token !== this.sounds.token) {
      this.questions.clear();
      if (this.questions.needsNext) this.questions.restore(this.drafts.get(token) ?? {});
      this.sounds.select(token);
      this.shownAt = performance.now();
      if (token && this.started) this.sounds.play();
    }
    if (state === "done" && this.data.stage !== "clips") this.leave();
    this.draw();
  }

  play() {
    if (!this.started) this.shownAt = performance.now();
    this.started = true;
    if (this.sounds.token) this.sounds.play();
  }

  onAnswer() {
    if (this.questions.needsNext) this.draw();
    else this.next();
    // Several questions do not fit on a phone's screen.
    this.root.querySelector(".current")?.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  next() {
    if (this.questions.unanswered) return this.draw();
    const elapsed_s = (performance.now() - this.shownAt) / 1000;
    this.submit({ action: "answer", answers: this.questions.given, elapsed_s });
  }

  submit(action) {
    const { token } = this.sounds;
    this.problem = null;
    this.started = true;
    if (this.data.stage === "practice" && action.action === "answer") {
      this.feedback = {};
    } else {
      const answered = this.queue.answered + (action.action === "answer");
      const undo = this.data.stage === "clips" ? token : null;
      this.queue = { state: "loading", tokens: this.queue.tokens.slice(1), answered, undo };
      this.advance();
    }
    this.send({ ...action, token });
  }

  undo() {
    const { undo: token, answered } = this.queue;
    this.queue = { state: "loading", tokens: [], answered, undo: null };
    this.sounds.select(null);
    this.send({ action: "undo", token });
  }

  press(event) {
    const target = event.composedPath()[0];
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    if (target.matches("input, textarea, select")) return;
    const shortcuts = { " ": "#play", Enter: "#next:not([hidden]), #continue", Backspace: "#undo" };
    // Space and Enter belong to whatever the keyboard has reached.
    if ([" ", "Enter"].includes(event.key) && target.matches(":is(button, a, summary):focus-visible")) return;
    if (event.key === "Enter" && this.questions.unanswered) {
      this.questions.last = null;
      this.draw();
    }
    const digit = /^\d$/.test(event.key) ? event.key : event.code.match(/^Digit(\d)$/)?.[1];
    const selector = digit ? `.current [aria-keyshortcuts="${digit}"]` : shortcuts[event.key];
    const button = selector && this.root.querySelector(selector);
    if (!button || button.closest("[hidden]")) return;
    event.preventDefault();
    button.click();
  }

  build() {
    this.questions = new Questions(this.part("questions"), this.data, () => this.onAnswer());
    for (const id of ["next", "undo", "report", "keys"]) this.part(id).textContent = this.say(id);
    this.part("progress").ariaLabel = this.say("progress");
    this.part("played").ariaLabel = this.say("playing");
    this.part("next").onclick = once(() => this.next());
    this.part("play").onclick = () => this.play();
    this.part("undo").onclick = () => this.undo();
    this.part("report").onclick = once(() => this.submit({ action: "report" }));
    this.part("continue").onclick = () => (this.feedback ? this.advance() : this.leave());
    // A clicked button keeps no focus, so that Space plays the clip instead of pressing that button again.
    this.root.onmousedown = (event) => event.target.closest("button") && event.preventDefault();
  }

  part(id) {
    return this.root.querySelector(`#${id}`);
  }

  show(id, visible, text) {
    const part = this.part(id);
    part.hidden = !visible;
    if (text !== undefined && part.textContent !== text) part.textContent = text;
  }

  draw() {
    const { queue, sounds, feedback, data } = this;
    const playing = Boolean(sounds.token);
    const place = queue.answered + (playing && !(feedback && !this.saving) ? 1 : 0);
    const noun = { headphones: "test", practice: "practice", clips: data.parts > 1 ? "pair" : "clip" }[data.stage];
    const numbers = { number: place, total: Math.max(place, data.total) };
    this.show("place", true, playing ? this.say(`${data.total ? noun : "endless"}_place`, numbers) : "");
    this.show("saving", true, this.savingText());
    this.show("progress", data.total);
    Object.assign(this.part("progress"), { max: data.total || 1, value: queue.answered });

    this.show("trial", playing);
    this.show("play", true, this.say(sounds.heard || sounds.state === "playing" ? "play_again" : "play"));
    this.part("play").disabled = Boolean(feedback) && !sounds.heard;
    this.show("hint", true, this.hintText());
    this.part("played").value = sounds.fraction;
    this.questions.draw(sounds.heard && !feedback);
    this.show("next", playing && !feedback && this.questions.needsNext);
    this.part("next").disabled = !sounds.heard || Boolean(this.questions.unanswered);

    const done = queue.state === "done" && !playing && data.stage === "clips";
    const state = done && !data.total ? "heard_all" : MESSAGES[queue.state];
    const message = feedback ? this.feedbackText() : playing || !state ? "" : this.say(state);
    this.show("message", message, message);
    this.show("problem", this.problem, this.problem ?? "");
    this.show("continue", feedback ? !this.saving : done && data.total, this.say(feedback ? "continue" : "finish"));
    this.show("undo", queue.undo);
    this.show("report", playing && !feedback && data.stage !== "headphones");
    this.show("keys", playing);
  }

  savingText() {
    if (this.data.preview) return "Preview: nothing is saved";
    if (this.server.failure) return this.server.failure.message ?? this.say("offline");
    if (this.server.payloads.some(({ action }) => action !== "next")) return this.say("saving");
    return this.queue.answered && !this.problem ? this.say("saved") : "";
  }

  hintText() {
    const { state, heard, part, parts } = this.sounds;
    const playing = parts > 1 ? `playing_${part ? "second" : "first"}` : "playing";
    return this.say({ failed: "not_loaded", loading: "loading", playing }[state] ?? (heard ? "choose" : "hear_first"));
  }

  feedbackText() {
    const lines = this.data.questions.filter(({ key }) => Object.hasOwn(this.feedback, key));
    return lines
      .map((question) => {
        const right = this.feedback[question.key];
        const words = new Map(question.options);
        const answer = this.questions.chosen(question, right).map((each) => words.get(each)).join(", ");
        return this.say(this.questions.answers.get(question.key) === right ? "right" : "expected", { answer });
      })
      .join("\n");
  }
}

// Streamlit calls this again at each rerun, which must not interrupt a clip.
export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".player");
  if (root.player?.data.key !== data.key) {
    root.player?.stop();
    root.player = new Player(root, data, () => root.leave());
  }
  root.leave = () => setTriggerValue("done", true);
  return () => {
    root.player?.stop();
    root.player = null;
  };
}
