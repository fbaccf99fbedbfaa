// Stands in for the server while the admin previews a study.
class Preview {
  constructor({ preview, stage }, { onReply }) {
    Object.assign(this, { right: preview, stage, onReply, payloads: [], answered: 0 });
    this.tokens = Object.keys(preview).sort(() => Math.random() - 0.5);
  }

  close() {}

  send({ action, token }) {
    this.answered += { next: 0, answer: 1, report: 1, undo: -1 }[action];
    const tokens = this.tokens.slice(this.answered, this.answered + 2);
    this.onReply({
      stage: this.stage,
      state: tokens.length ? "playing" : "done",
      tokens,
      answered: this.answered,
      undo: this.stage === "clips" && action !== "undo" ? token : null,
      feedback: this.stage === "practice" && action === "answer" ? this.right[token] : null,
    });
  }
}
