// Loads trials' sounds ahead of time and plays them. There is no seek bar, so "ended" means heard.

const PAIR_GAP_MS = 500;
const VERIFY_INTERVAL_MS = 5000;

class Sounds {
  constructor(url, parts, onChange, onDeleted) {
    Object.assign(this, { url, parts, onChange, onDeleted, loads: new Map(), token: null, turn: 0 });
    // One element for every clip: phones let an element start by itself once a tap has started it.
    this.audio = new Audio();
    this.audio.ontimeupdate = onChange;
    this.audio.onpause = () => this.audio.paused && !this.audio.ended && this.state === "playing" && this.set("ready");
    this.select(null);
    this.verifyTimer = setInterval(() => (!document.hidden || this.state === "playing") && this.verifyTrials(), VERIFY_INTERVAL_MS);
  }

  close() {
    clearInterval(this.verifyTimer);
    this.select(null);
    this.keep([]);
  }

  // A cached blob outlives its clip, so evict each trial that the server no longer has.
  verifyTrials() {
    this.loads.forEach(async (_, token) => {
      const { body } = await requestJson(`${this.url}/${token}/exists`);
      if (body?.exists !== false || !this.loads.has(token)) return;
      this.keep([...this.loads.keys()].filter((otherToken) => otherToken !== token));
      if (token !== this.token) return;
      this.select(token);
      // Otherwise the device's media keys could resume the clip.
      this.audio.removeAttribute("src");
      this.audio.load();
      this.set("failed");
      this.onDeleted();
    });
  }

  // Fetch these trials' sounds and forget all others.
  keep(tokens) {
    for (const [token, load] of this.loads) {
      if (tokens.includes(token)) continue;
      this.loads.delete(token);
      load.then((urls) => urls?.forEach(URL.revokeObjectURL));
    }
    for (const token of tokens) if (!this.loads.has(token)) this.loads.set(token, this.fetch(token));
  }

  async fetch(token) {
    const one = async (_, part) => {
      const response = await fetch(`${this.url}/${token}/${part}.wav`);
      if (!response.ok) throw new Error(response.statusText);
      return URL.createObjectURL(await response.blob());
    };
    return Promise.all(Array.from({ length: this.parts }, one)).catch(() => null);
  }

  select(token) {
    Object.assign(this, { token, heard: false, part: 0, state: "ready", turn: this.turn + 1 });
    this.audio.pause();
  }

  async play() {
    const { token } = this;
    const turn = ++this.turn;
    const stale = () => turn !== this.turn;
    this.set("loading");
    // Not awaited, so that playback does not wait for the server.
    this.verifyTrials();
    let urls = await this.loads.get(token);
    if (!urls && !stale()) urls = await this.loads.set(token, this.fetch(token)).get(token);
    try {
      for (const [part, url] of urls.entries()) {
        if (part) await new Promise((resolve) => setTimeout(resolve, PAIR_GAP_MS));
        if (stale()) return;
        this.part = part;
        this.audio.src = url;
        await this.audio.play();
        if (stale()) return;
        this.set("playing");
        await new Promise((resolve, reject) => Object.assign(this.audio, { onended: resolve, onerror: reject }));
      }
      if (stale()) return;
      this.heard = true;
      this.set("ready");
    } catch (error) {
      if (!stale()) this.set(error.name === "NotAllowedError" ? "ready" : "failed");
    }
  }

  get fraction() {
    if (this.state !== "playing") return Number(this.heard);
    return (this.part + (this.audio.currentTime / this.audio.duration || 0)) / this.parts;
  }

  set(state) {
    this.state = state;
    this.onChange();
  }
}
