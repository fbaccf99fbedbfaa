// The microphone as 16-bit chunks at 16 kHz, of which the last half-minute is kept.

const RATE = 16000;
const HOP = 160;
const CHUNK = 4 * HOP;
const KEPT_S = 30;
const WORKLET = `registerProcessor("chunks", class extends AudioWorkletProcessor {
  chunk = new Int16Array(${CHUNK});
  filled = 0;
  process([[samples]]) {
    for (const sample of samples ?? []) {
      this.chunk[this.filled++] = 32767 * Math.max(-1, Math.min(1, sample));
      if (this.filled === this.chunk.length) {
        this.port.postMessage(this.chunk);
        this.filled = 0;
      }
    }
    return true;
  }
})`;

class Microphone {
  constructor(onChunk) {
    Object.assign(this, { onChunk, chunks: [], samples: 0, heardAt: 0 });
    // Made during the click, or Safari would keep it suspended.
    this.context = new AudioContext({ sampleRate: RATE });
    this.analyser = new AnalyserNode(this.context, { fftSize: 512, smoothingTimeConstant: 0 });
  }

  async open() {
    // These would flatten a held vowel, taking it for noise.
    const audio = { noiseSuppression: false, echoCancellation: false, autoGainControl: false };
    this.stream = await navigator.mediaDevices.getUserMedia({ audio });
    if (this.closed) return this.close();
    const url = URL.createObjectURL(new Blob([WORKLET], { type: "text/javascript" }));
    await this.context.audioWorklet.addModule(url).finally(() => URL.revokeObjectURL(url));
    const chunks = new AudioWorkletNode(this.context, "chunks", { channelCount: 1, channelCountMode: "explicit" });
    chunks.port.onmessage = ({ data }) => this.closed || this.take(data);
    this.context.createMediaStreamSource(this.stream).connect(this.analyser).connect(chunks).connect(this.context.destination);
  }

  take(chunk) {
    this.onChunk(this.samples, chunk);
    this.samples += chunk.length;
    this.heardAt = performance.now();
    if (this.chunks.push(chunk) > (KEPT_S * RATE) / CHUNK) this.chunks.shift();
  }

  // The number of the frame that is being spoken, which moves on smoothly between chunks.
  get frame() {
    const since = this.closed || !this.samples ? 0 : (performance.now() - this.heardAt) / 10;
    return this.samples / HOP + Math.min(since, CHUNK / HOP);
  }

  get base64() {
    return btoa(this.chunks.map(({ buffer }) => String.fromCharCode(...new Uint8Array(buffer))).join(""));
  }

  close() {
    this.closed = true;
    for (const track of this.stream?.getTracks() ?? []) track.stop();
    if (this.context.state !== "closed") this.context.close();
  }
}
