// A trial's questions on screen, and the answers so far.

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// The second click of a double click would fall on the next question, or the next clip.
const once = (act) => (event) => event.detail === 2 || act();

class Questions {
  constructor(holder, data, onChange) {
    Object.assign(this, { holder, data, onChange, answers: new Map() });
    holder.replaceChildren(...data.questions.map((question) => this.build(question)));
  }

  // Those that apply, given the answers so far.
  get asked() {
    const { questions } = this.data;
    return questions.filter(({ mootAfter }, at) => !mootAfter.includes(this.answers.get(questions[at - 1]?.key)));
  }

  get unanswered() {
    return this.asked.find(({ key, kind }) => kind !== "text" && !this.answers.has(key));
  }

  // No click can be known to be the last of several choices, or to come after a text.
  get needsNext() {
    return this.data.questions.some(({ kind }) => kind === "choices" || kind === "text");
  }

  get given() {
    return Object.fromEntries(this.asked.map(({ key }) => [key, this.answers.get(key) ?? ""]));
  }

  chosen({ key, kind }, answer = this.answers.get(key)) {
    return answer === undefined ? [] : kind === "choices" ? answer.split(this.data.separator) : [answer];
  }

  clear() {
    this.answers.clear();
    this.last = null;
    for (const box of this.holder.querySelectorAll("textarea")) box.value = "";
  }

  restore(answers) {
    this.answers = new Map(Object.entries(answers));
    this.data.questions.forEach(({ key }, index) => {
      const textarea = this.holder.children[index].querySelector("textarea");
      if (textarea) textarea.value = answers[key] ?? "";
    });
  }

  choose(question, value) {
    const { key, kind, options } = question;
    this.last = question;
    if (kind === "choices" && value !== this.data.cantTell) {
      const before = this.chosen(question);
      const now = options.map(([each]) => each).filter((each) => before.includes(each) !== (each === value));
      if (now.length) this.answers.set(key, now.join(this.data.separator));
      else this.answers.delete(key);
    } else {
      this.answers.set(key, value);
    }
    this.onChange();
  }

  build(question) {
    const { key, text, options, kind } = question;
    const { cantTell, texts, longestText } = this.data;
    const note = { choices: texts.choose_several, text: texts.optional }[kind];
    const legend = element("legend", {}, text, ...(note ? [element("small", {}, note)] : []));
    if (kind === "text") {
      const oninput = ({ target }) => this.answers.set(key, target.value);
      const box = element("textarea", { ariaLabel: text, maxLength: longestText, rows: 2, oninput });
      return element("fieldset", {}, legend, box);
    }
    const choices = options.map(([value, words], at) => [value, words, at < 9 ? `${at + 1}` : ""]);
    if (cantTell && kind !== "preference") choices.push([cantTell, texts.cant_tell, "0"]);
    const buttons = choices.map(([value, words, digit]) => {
      const hint = element("kbd", { ariaHidden: "true" }, digit);
      const onclick = once(() => this.choose(question, value));
      return element("button", { type: "button", value, onclick, ariaKeyShortcuts: digit }, hint, words);
    });
    return element("fieldset", { className: kind }, legend, element("div", { className: "options" }, ...buttons));
  }

  draw(enabled) {
    // Number keys stay with several choices until Enter moves them on.
    const current = this.last?.kind === "choices" ? this.last : this.unanswered;
    this.data.questions.forEach((question, at) => {
      const group = this.holder.children[at];
      group.disabled = !enabled || !this.asked.includes(question);
      group.classList.toggle("current", question === current);
      const chosen = this.chosen(question);
      for (const button of group.querySelectorAll("button")) button.ariaPressed = chosen.includes(button.value);
    });
  }
}
