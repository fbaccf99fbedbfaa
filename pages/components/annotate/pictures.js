// The server's grey pictures of sound, as peaks and a coloured spectrogram.

const PICTURES_KEPT = 150;
const RANGE_DB = 75;
const SHOWN_GREYS = 215;
const INKS = [[5, 3, 15], [80, 18, 123], [182, 54, 121], [251, 135, 97], [252, 253, 191]];
const PALETTE = Array.from({ length: SHOWN_GREYS + 1 }, (_, grey) => {
  const at = Math.min((4 * grey) / SHOWN_GREYS, 3.999);
  const [low, high] = INKS.slice(at, at + 2);
  return low.map((value, part) => value + (high[part] - value) * (at % 1));
});

class Pictures {
  constructor(url, onLoad) {
    Object.assign(this, { url, onLoad, kept: new Map() });
  }

  // Of a whole channel, or of one block on the scale of the whole. Undefined until it has come.
  get(key, channel, block, whole) {
    const path = `${key}/${channel}/${block ?? "whole"}.png`;
    const known = this.kept.has(path);
    const picture = this.kept.get(path);
    this.kept.delete(path);
    this.kept.set(path, picture);
    if (!known) this.load(path, whole?.brightest);
    if (this.kept.size > PICTURES_KEPT) this.kept.delete(this.kept.keys().next().value);
    return picture;
  }

  evict(key) {
    for (const path of this.kept.keys()) if (path.startsWith(`${key}/`)) this.kept.delete(path);
  }

  async load(path, brightest) {
    try {
      const image = await createImageBitmap(await (await fetch(`${this.url}/${path}`)).blob());
      this.kept.set(path, coloured(image, brightest));
      this.onLoad();
    } catch {
      setTimeout(() => this.kept.delete(path), 3000);
    }
  }
}

function coloured(image, brightest) {
  const { width, height } = image;
  const spectrogram = Object.assign(document.createElement("canvas"), { width, height });
  const context = spectrogram.getContext("2d", { willReadFrequently: true });
  context.drawImage(image, 0, 0);
  const pixels = context.getImageData(0, 0, width, height);
  const { data } = pixels;
  const peaks = Float32Array.from({ length: width }, (_, x) => 10 ** (((data[4 * x] / 255 - 1) * RANGE_DB) / 20));
  brightest ??= data.subarray(4 * width).reduce((most, grey, at) => (at % 4 || grey < most ? most : grey), 0);
  const darkest = Math.max(brightest - SHOWN_GREYS, 0);
  const step = SHOWN_GREYS / Math.max(brightest - darkest, 1);
  for (let at = 0; at < data.length; at += 4) {
    const ink = PALETTE[Math.round(Math.min(Math.max((data[at] - darkest) * step, 0), SHOWN_GREYS))];
    for (let part = 0; part < 3; part++) data[at + part] = ink[part];
  }
  context.putImageData(pixels, 0, 0);
  return { peaks, spectrogram, brightest, loudest: peaks.reduce((a, b) => Math.max(a, b)) };
}
