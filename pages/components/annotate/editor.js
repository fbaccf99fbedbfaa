// The editor: what is selected, what each key does, and the controls under the picture.

const REFRESH_MS = 5000;
const CONTEXT_MS = 2500;
const VIEW_MS = 20_000;
const UNLABELLED = "#8c8c8c";
const KEYS = {
  " ": "play", ArrowLeft: "previous", ArrowRight: "next", l: "loop", c: "context", s: "split", m: "merge",
  Delete: "remove", Backspace: "remove", z: "undo", y: "redo", "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", a: "fit",
  q: "nextQuestion", Enter: "accept", r: "useProposal",
};
const CONTROLS = "input, textarea, select, button, a, summary, [role=tab], [role=option], [role=dialog]";
const WHOLE_CLIP = "This is a whole clip, so it cannot be cut here.";
const LEAVE_EVENTS = ["beforeunload", "pagehide", "visibilitychange"];
const FIELD_KEYS = { p: "speaker", t: "transcript", n: "note" };

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

class Editor {
  constructor(root, data) {
    Object.assign(this, { root, data, question: 0, channel: 0, looping: false });
    this.releaseFocusGuard = guardFocus(root);
    this.sound = new Sound(data.url);
    this.canvas = new Canvas(this, this.part("view"), this.part("whole"));
    this.project = new Project(data.url, {
      onChange: () => this.changed(),
      onStatus: () => this.showStatus(),
      onRejected: (error, edit) => this.refused(error, edit),
      onDeleted: (key) => this.evictDocument(key),
      onDenied: (error) => this.lock(error),
      isEditing: () => Boolean(this.typed || this.canvas.drag),
    });
    this.conflictPanel = new ConflictPanel(this.part("conflicts"), this.project, {
      ...data,
      formatTimestamp: clock,
      onResolved: (message) => {
        this.say(message);
        this.changed();
        this.part("view").focus({ preventScroll: true });
      },
    });
    this.proposals = new TranscriptProposals(data.url, () => this.region && !this.locked && this.show(), data.downloadSize);
    this.suggested = new Set(readJson(`${data.url}/suggested`));
    this.sound.addEventListener("playing", () => this.canvas.redraw());
    this.timer = setInterval(() => (!document.hidden || this.sound.playing) && this.project.refresh(this.document?.key), REFRESH_MS);
    this.buildQuestions();
    root.onkeydown = (event) => void this.key(event);
    // Keys also work after a click on plain text, which leaves the focus on no control.
    this.strayKey = (event) => {
      const [target] = event.composedPath();
      if (!root.contains(target) && !target.closest?.(CONTROLS)) this.key(event);
    };
    addEventListener("keydown", this.strayKey, true);
    for (const button of root.querySelectorAll("[data-do]")) button.onclick = (event) => this.act(button.dataset.do, event);
    for (const name of FIELDS) {
      // Kept with its region, since a click elsewhere may select another before the field reports.
      this.part(name).oninput = ({ target }) => {
        const text = target.value.trim();
        this.typed = text === this.region[name] ? undefined : [this.document, this.region.place, name, text];
        if (name === "transcript") this.proposals.dismiss(this), this.showProposal();
        this.showStatus();
      };
      this.part(name).onchange = this.part(name).onblur = () => this.saveTyped();
    }
    this.leave = (event) => {
      this.saveTyped();
      if (event.type === "beforeunload" && this.project.hasVolatileEdits) event.preventDefault();
    };
    for (const type of LEAVE_EVENTS) addEventListener(type, this.leave);
    this.part("document").onchange = ({ target }) => this.open(this.project.getDocument(target.value));
    this.part("channel").onchange = ({ target }) => this.point(undefined, undefined, Number(target.value));
    this.part("assisted").onchange = ({ target }) => this.assist(target.checked);
  }

  close() {
    this.saveTyped();
    this.project.close();
    this.proposals.close();
    this.releaseFocusGuard();
    for (const type of LEAVE_EVENTS) removeEventListener(type, this.leave);
    removeEventListener("keydown", this.strayKey, true);
    clearInterval(this.timer);
    this.canvas.resized.disconnect();
    this.sound.context.close();
  }

  part(id) {
    return this.root.querySelector(`#${id}`);
  }

  say(text) {
    this.part("message").textContent = text;
  }

  // The selection goes back to the span that the message is about, once the server's state has come.
  refused(error, { document, changes }) {
    this.say(`${error} Your edit is shown below.`);
    if (document === this.document?.key && changesBounds({ changes })) this.place = changes.at(-1).before ?? this.place;
  }

  showStatus() {
    const lockedStatus = this.project.hasUnsavedEdits ? "Not saved" : "";
    const status = this.locked ? lockedStatus : this.typed ? "Not saved yet. Enter saves." : this.project.status;
    if (this.part("saving").textContent !== status) this.part("saving").textContent = status;
    if (!this.locked) this.conflictPanel.render();
  }

  // No other document is selected in its place, since keys that were meant for this one would act on it.
  evictDocument(key) {
    this.sound.evict(key);
    this.canvas.pictures.evict(key);
    if (key !== this.document?.key) return;
    this.saveTyped();
    this.sound.stop();
    clearTimeout(this.ahead);
    Object.assign(this, { document: undefined, region: undefined, wasDeleted: true });
    this.canvas.drag = undefined;
    this.say(`This recording has been deleted.${this.project.documents.length ? " Choose another from the list." : ""}`);
    this.show();
  }

  lock(error) {
    this.locked = true;
    this.saveTyped();
    this.project.close();
    clearInterval(this.timer);
    this.sound.stop();
    this.showStatus();
    this.say(error);
    for (const part of [this.part("view"), ...this.root.querySelectorAll("button, input, select, textarea")]) part.inert = true;
  }

  get cuttable() {
    return this.document?.key[0] === "r";
  }

  // The questions that a region's answers so far leave to be asked.
  asked({ answers }) {
    const { questions } = this.data;
    return questions.filter((each, at) => !each.moot_after.includes(answers[questions[at - 1]?.key]));
  }

  isLabelled({ answers }) {
    const { questions } = this.data;
    return questions.every((each, at) => answers[each.key] || each.moot_after.includes(answers[questions[at - 1]?.key]));
  }

  describe(region) {
    const given = this.data.questions.filter(({ key }) => region.answers[key]);
    const options = given.map(({ key, options }) => options.find(([answer]) => answer === region.answers[key]));
    // Proposed speakers are named after their file, which every span here has in common.
    const speaker = region.speaker?.split(`${this.document.name.replace(/\.\w+$/, "")}-`).at(-1).replace(/^\d$/, "Speaker $&");
    const words = [...options.map((option) => option?.[1] ?? "?"), speaker].filter(Boolean);
    return words.join(" · ");
  }

  ink({ answers }) {
    const [{ key, options }] = this.data.questions;
    return options.find(([answer]) => answer === answers[key])?.[2] ?? UNLABELLED;
  }

  everything() {
    return this.project.documents.flatMap((document) => document.regions.map((region) => ({ document, region })));
  }

  // Those still to label: onward from here or, with suggestions, the least sure first.
  toDo() {
    const all = this.everything();
    const here = all.findIndex(({ region }) => region === this.region) + 1;
    const open = [...all.slice(here), ...all.slice(0, here)].filter(({ region }) => !this.isLabelled(region));
    const sureness = ({ region }) => this.suggestions[region.clip]?.[1] ?? 0;
    return this.suggestions ? open.sort((a, b) => sureness(a) - sureness(b)) : open;
  }

  changed() {
    const { documents } = this.project;
    if (this.listedDocuments !== documents) {
      this.listedDocuments = documents;
      this.part("document").replaceChildren(...documents.map(({ key, name }) => new Option(name, key)));
    }
    if (!this.document) {
      if (!documents.length && !this.wasDeleted) this.say("This project has no recordings or clips left.");
      if (!documents.length || this.wasDeleted) return this.show();
      this.part("view").focus({ preventScroll: true });
      return this.select(this.toDo()[0] ?? this.everything()[0] ?? { document: documents[0] }, false);
    }
    const [channel, start, end] = this.place ?? [];
    const shared = ({ place }) => (place[0] === channel ? Math.min(place[2], end) - Math.max(place[1], start) : 0);
    const near = this.document.regions.filter((region) => shared(region) > 0).sort((a, b) => shared(b) - shared(a));
    this.region = near.find(({ place }) => areBoundsEqual(place, this.place)) ?? near[0];
    this.show();
  }

  open(document) {
    this.say("");
    const region = document.regions.find((each) => !this.isLabelled(each)) ?? document.regions[0];
    this.select({ document, region }, false);
    this.part("view").focus({ preventScroll: true });
  }

  select({ document, region }, play = true) {
    this.saveTyped();
    const fresh = document !== this.document;
    Object.assign(this, { document, region, cursor: undefined, channel: region?.place[0] ?? document.channels[0] });
    this.question = region ? Math.max(this.asked(region).findIndex(({ key }) => !region.answers[key]), 0) : 0;
    this.canvas.reveal(region?.place ?? [0, 0, 0], fresh ? VIEW_MS : undefined);
    if (play && region) this.hear(region.place);
    else this.sound.stop();
    this.show();
    // Later, so that the edit that led here is saved first.
    clearTimeout(this.ahead);
    this.ahead = setTimeout(() => {
      for (const next of [this, ...this.toDo().slice(0, 3)]) {
        if (next.region) this.sound.load(next.document.key, next.region.place).catch(() => {});
      }
    }, 100);
  }

  point(region, cursor, channel = this.channel) {
    if (region !== this.region) this.select({ document: this.document, region }, Boolean(region));
    Object.assign(this, { cursor, channel });
    this.show();
  }

  hear(place) {
    // The audio may come from this page's cache, which knows nothing of a deletion.
    this.project.verifyDocument(this.document.key);
    this.sound.play(this.document.key, place, this.looping).catch(() => this.document && this.say("The sound did not load. Press Play."));
  }

  buildQuestions() {
    const sets = this.data.questions.map((question) => {
      const keys = question.options.map((_, at) => `${at > 9 ? "⇧" : ""}${(at + 1) % 10}`);
      const buttons = [...question.options, [this.data.cantTell, "Can't tell"]].map(([value, words, ink], at) => {
        const button = element("button", { value }, `${words} `, element("kbd", { ariaHidden: "true" }, keys[at] ?? "X"));
        if (question.key === "emotion" && ink) button.style.borderBottomColor = ink;
        button.onclick = (event) => event.detail < 2 && this.answer(question, value);
        return button;
      });
      return element("fieldset", {}, element("legend", {}, question.text), element("div", { className: "row" }, ...buttons));
    });
    this.part("questions").replaceChildren(...sets);
  }

  show() {
    const { region, document, project } = this;
    const all = this.everything();
    this.place = region?.place;
    this.part("progress").textContent = `${all.filter((each) => this.isLabelled(each.region)).length} of ${all.length} labelled`;
    this.part("document").value = document?.key ?? "";
    this.part("tools").hidden = !document;
    this.part("region").hidden = !region;
    this.part("channel").hidden = !document || document.channels.length < 2;
    this.canvas.redraw();
    if (!document) return;
    this.part("channel").replaceChildren(...document.channels.map((at) => new Option(`Channel ${at + 1}`, at)));
    this.part("channel").value = this.channel;
    const cuts = this.cuttable && region;
    const usable = { split: cuts, merge: cuts && this.following(), remove: cuts, context: cuts };
    Object.assign(usable, { undo: project.undoStack.length, redo: project.redoStack.length });
    for (const [name, can] of Object.entries(usable)) this.root.querySelector(`[data-do=${name}]`).disabled = !can;
    this.root.querySelector("[data-do=loop]").ariaPressed = this.looping;
    if (region) this.showRegion(region);
  }

  showRegion(region) {
    const { regions } = this.document;
    const times = `${clock(region.place[1])} to ${clock(region.place[2])}`;
    this.part("place").textContent = this.cuttable ? `Span ${regions.indexOf(region) + 1} of ${regions.length}, ${times}` : this.document.name;
    const asked = this.asked(region);
    this.data.questions.forEach((question, at) => {
      const set = this.part("questions").children[at];
      set.disabled = !asked.includes(question);
      set.classList.toggle("active", asked[this.question] === question);
      for (const button of set.elements) button.ariaPressed = region.answers[question.key] === button.value;
    });
    const [emotion, chance] = this.suggestions?.[region.clip] ?? [];
    if (emotion && !this.suggested.has(region.clip)) {
      this.suggested.add(region.clip);
      writeJson(`${this.data.url}/suggested`, [...this.suggested]);
    }
    this.part("suggestion").hidden = !emotion;
    this.part("suggestion").replaceChildren(`Accept ${emotion} (${Math.round(100 * chance)}%) `, element("kbd", {}, "Enter"));
    if (this.data.autoTranscribe && !this.proposals.downloadSize && !this.locked) this.proposals.request([this, ...this.toDo().slice(0, 2)]);
    const texts = { ...region, transcript: this.proposals.get(this).text ?? region.transcript };
    for (const name of FIELDS) {
      // A space at the end is not saved, but must stay for the next word.
      if (this.typed?.[2] === name || this.part(name).value.trim() === texts[name]) continue;
      this.part(name).value = texts[name];
      // A proposal that arrives in the focused field is selected, so that typing replaces it.
      if (texts[name] !== region[name] && this.part(name).matches(":focus")) this.part(name).select();
    }
    this.showProposal();
    const speakers = new Set(regions.map(({ speaker }) => speaker).filter(Boolean));
    this.part("speakers").replaceChildren(...[...speakers].map((speaker) => new Option(speaker)));
  }

  showProposal() {
    const proposal = this.proposals.get(this);
    const [note, buttonLabel] = describeProposal(proposal, this.proposals.downloadSize);
    this.part("transcript").classList.toggle("proposed", proposal.state === "proposed");
    this.part("proposal").textContent = note;
    this.part("proposal-button").hidden = !buttonLabel;
    this.part("proposal-button").replaceChildren(`${buttonLabel} `, element("kbd", {}, "R"));
  }

  useProposal() {
    if (!this.region) return;
    const { document, region } = this;
    const { state, text } = this.proposals.get(this);
    if (state === "proposed") this.project.applyEdit(document, [{ before: region.place, after: region.place, fields: { transcript: text } }], false);
    else if (state === "absent" || state === "failed") this.proposals.retry(this);
  }

  key(event) {
    const { key, code, target, ctrlKey, metaKey, shiftKey, altKey } = event;
    event.stopPropagation();
    if (FIELDS.includes(target.id)) return ["Enter", "Escape"].includes(key) && this.part("view").focus();
    const ownKeys = { BUTTON: [" ", "Enter"], INPUT: [" "] }[target.tagName] ?? [];
    if (!this.document || this.locked || target.tagName === "SELECT" || ownKeys.includes(key) || altKey) return;
    const letter = key.length === 1 ? key.toLowerCase() : key;
    if ((ctrlKey || metaKey) && !"zy".includes(letter)) return;
    const question = this.region && this.asked(this.region)[this.question];
    const digit = /^(?:Digit|Numpad)(\d)$/.exec(code)?.[1];
    const option = digit && question?.options[((Number(digit) + 9) % 10) + 10 * shiftKey];
    if (option || (letter === "x" && question)) event.repeat || this.answer(question, option?.[0] ?? this.data.cantTell);
    else if (FIELD_KEYS[letter] && this.region) this.part(FIELD_KEYS[letter]).select(), this.part(FIELD_KEYS[letter]).focus();
    else if (KEYS[letter]) this.act(letter === "z" && shiftKey ? "redo" : KEYS[letter]);
    else return;
    event.preventDefault();
  }

  act(name, click) {
    // A double click's second half would act on the next span.
    if (!this.document || (click?.detail > 1 && ["remove", "merge", "split", "accept"].includes(name))) return;
    this.say(!this.cuttable && ["remove", "merge", "split"].includes(name) ? WHOLE_CLIP : "");
    this[name]();
    if (click?.detail) this.part("view").focus({ preventScroll: true });
    this.show();
  }

  edit(...changes) {
    this.project.applyEdit(this.document, changes, Boolean(this.suggestions) || this.suggested.has(this.region?.clip));
  }

  at(place) {
    return { document: this.document, region: this.document.regions.find((region) => areBoundsEqual(region.place, place)) };
  }

  answer(question, value) {
    const { region } = this;
    const correcting = this.isLabelled(region);
    const answers = { [question.key]: value };
    const asked = this.asked({ answers: { ...region.answers, ...answers } });
    for (const moot of this.data.questions.filter((each) => !asked.includes(each))) answers[moot.key] = null;
    this.say("");
    this.edit({ before: region.place, after: region.place, answers });
    // A correction goes through the later questions too, so that their keys do not land on the next span.
    this.question = asked.findIndex(({ key }, at) => !region.answers[key] || (correcting && at > asked.indexOf(question)));
    this.part("view").focus({ preventScroll: true });
    if (this.question >= 0) return this.show();
    const [next] = this.toDo();
    if (!next) this.say("Every span has your label. You can still go back and change any.");
    this.select(next ?? this, Boolean(next));
  }

  saveTyped() {
    if (!this.typed) return;
    const [document, place, name, text] = this.typed;
    this.typed = undefined;
    this.project.applyEdit(document, [{ before: place, after: place, fields: { [name]: text } }], false);
    this.show();
  }

  async assist(wanted) {
    const reply = wanted && (await fetch(`${this.data.url}/suggestions`).catch(() => null));
    const found = reply?.ok ? await reply.json() : {};
    this.suggestions = this.part("assisted").checked && Object.keys(found).length ? found : undefined;
    if (wanted && !this.suggestions) this.say("The model has no suggestions here. It suggests emotions only.");
    this.part("assisted").checked = Boolean(this.suggestions);
    this.part("view").focus({ preventScroll: true });
    if (this.document) this.select((this.suggestions && this.toDo()[0]) || this, false);
  }

  accept() {
    const emotion = this.suggestions?.[this.region?.clip]?.[0];
    if (emotion) this.answer(this.data.questions.find(({ key }) => key === "emotion"), emotion);
  }

  nextQuestion() {
    if (this.region) this.question = (this.question + 1) % this.asked(this.region).length;
  }

  play() {
    const from = this.cursor ?? Math.round(this.canvas.start);
    if (this.sound.playing) (this.cursor = this.sound.position), this.sound.stop();
    else this.hear(this.region?.place ?? [this.channel, from, Math.min(from + VIEW_MS, this.canvas.length)]);
  }

  loop() {
    this.looping = !this.looping;
    if (this.looping && this.region) this.hear(this.region.place);
    else if (this.sound.playing) this.sound.playing.source.loop = false;
  }

  context() {
    const [channel, start, end] = this.region?.place ?? [];
    if (this.region) this.hear([channel, Math.max(start - CONTEXT_MS, 0), Math.min(end + CONTEXT_MS, this.canvas.length)]);
  }

  step(by) {
    const all = this.everything();
    const from = this.cursor ?? this.canvas.start;
    let here = all.findIndex(({ region }) => region === this.region);
    if (here < 0) here = all.findLastIndex(({ document, region }) => document === this.document && region.place[1] < from) + (by < 0);
    if (all[here + by]) this.select(all[here + by]);
  }

  previous() {
    this.step(-1);
  }

  next() {
    this.step(1);
  }

  recut(region, place) {
    this.say("");
    if (place[2] - place[1] < this.data.shortestMs || this.at(place).region) return this.show();
    this.edit({ before: region?.place ?? null, after: place });
    this.select(this.at(place));
  }

  split() {
    if (!this.cuttable || !this.region) return;
    const { place, speaker, answers } = this.region;
    const [channel, start, end] = place;
    const at = this.sound.playing && this.cursor === undefined ? this.sound.position : this.cursor;
    if (!(Math.min(at - start, end - at) >= this.data.shortestMs)) return this.say("Click inside the span where it should be cut.");
    const second = { after: [channel, at, end], like: place, fields: { speaker, transcript: "", note: "" }, answers };
    this.edit(second, { before: place, after: [channel, start, at] });
    this.select(this.at([channel, start, at]));
  }

  following() {
    const own = this.document.regions.filter(({ place }) => place[0] === this.channel);
    return own[own.indexOf(this.region) + 1];
  }

  merge() {
    const [first, second] = [this.region, this.cuttable && this.region && this.following()];
    if (!second) return;
    const place = [this.channel, first.place[1], Math.max(first.place[2], second.place[2])];
    const both = (name) => [name, `${first[name]} ${second[name]}`.trim()];
    const fields = Object.fromEntries(["transcript", "note"].map(both));
    this.edit({ before: second.place }, { before: first.place, after: place, fields });
    this.select(this.at(place));
  }

  remove() {
    if (!this.cuttable || !this.region) return;
    const at = this.document.regions.indexOf(this.region);
    this.edit({ before: this.region.place });
    this.select({ document: this.document, region: this.document.regions[at] ?? this.document.regions.at(-1) }, false);
  }

  revert(from, to) {
    const edit = this.project.revertEdit(from, to);
    const document = edit && this.project.getDocument(edit.document);
    const places = edit?.changes.map(({ after }) => after) ?? [];
    const region = document?.regions.find(({ place }) => places.some((each) => areBoundsEqual(each, place)));
    if (region) this.select({ document, region }, false);
    else this.changed();
  }

  undo() {
    this.revert("undoStack", "redoStack");
  }

  redo() {
    this.revert("redoStack", "undoStack");
  }

  zoomIn() {
    const [, start, end] = this.region?.place ?? [];
    this.canvas.zoom(0.5, start < this.canvas.end && end > this.canvas.start ? (start + end) / 2 : undefined);
  }

  zoomOut() {
    this.canvas.zoom(2);
  }

  fit() {
    this.canvas.centre(0, Infinity);
  }
}

export default function ({ data, parentElement }) {
  const root = parentElement.querySelector(".editor");
  // Streamlit calls this again on each rerun.
  const setUp = JSON.stringify(data);
  if (root.setUp !== setUp) root.editor?.close();
  if (root.setUp !== setUp) Object.assign(root, { setUp, editor: new Editor(root, data) });
  return () => {
    root.editor.close();
    root.setUp = root.editor = undefined;
  };
}
