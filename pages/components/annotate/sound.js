// Plays stretches of a document, and loads the next ones ahead.

const SOUNDS_KEPT = 20;

class Sound extends EventTarget {
  constructor(url) {
    super();
    Object.assign(this, { url, context: new AudioContext(), kept: new Map(), turn: 0 });
  }

  load(key, place) {
    const path = `${key}/${place[0]}/${place[1]}-${place[2]}.wav`;
    if (!this.kept.has(path)) {
      const loading = fetch(`${this.url}/${path}`)
        .then((reply) => reply.arrayBuffer())
        .then((bytes) => this.context.decodeAudioData(bytes));
      loading.catch(() => this.kept.delete(path));
      this.kept.set(path, loading);
    }
    if (this.kept.size > SOUNDS_KEPT) this.kept.delete(this.kept.keys().next().value);
    return this.kept.get(path);
  }

  async play(key, place, loop) {
    this.stop();
    const turn = this.turn;
    const [buffer] = await Promise.all([this.load(key, place), this.context.resume()]);
    if (turn !== this.turn) return;
    const source = new AudioBufferSourceNode(this.context, { buffer, loop });
    source.connect(this.context.destination);
    source.onended = () => turn === this.turn && this.stop();
    source.start();
    this.playing = { source, start: place[1], began: this.context.currentTime };
    this.dispatchEvent(new Event("playing"));
  }

  evict(key) {
    for (const path of this.kept.keys()) if (path.startsWith(`${key}/`)) this.kept.delete(path);
  }

  stop() {
    this.turn++;
    this.playing?.source.stop();
    this.playing = undefined;
  }

  // In milliseconds from the document's start, while something plays.
  get position() {
    const { source, start, began } = this.playing ?? {};
    return source && Math.round(start + 1000 * ((this.context.currentTime - began) % source.buffer.duration));
  }
}
