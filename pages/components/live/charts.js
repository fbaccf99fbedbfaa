// The spectrogram, the pitch trace and the vowel chart. Time is counted in frames of 10 ms.

const SHOWN = 600;
const TOP_HZ = 5500;
const [ACCENT, TARGET] = ["#14929f", "#d55e00"];
const [LEFT, BOTTOM] = [36, 18];
const VOWEL_TRAIL = 40;

// A canvas at the screen's own resolution, with axes around its plot.
class Chart {
  constructor(canvas) {
    Object.assign(this, { canvas, pen: canvas.getContext("2d") });
  }

  clear(ink) {
    const { canvas, pen } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    const size = [width, height].map((length) => Math.round(length * devicePixelRatio));
    if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, width, height);
    Object.assign(pen, { font: "12px sans-serif", textBaseline: "middle" });
    Object.assign(this, { ink, width: width - LEFT - 8, height: height - BOTTOM });
  }

  // Each tick is its words and its share of the way across, or down.
  axes(across, down) {
    const { pen, width, height } = this;
    Object.assign(pen, { fillStyle: "rgb(128 128 128 / 0.2)" });
    for (const [, share] of down) pen.fillRect(LEFT, share * height, width, 1);
    Object.assign(pen, { fillStyle: this.ink, textAlign: "right" });
    for (const [words, share] of down) pen.fillText(words, LEFT - 5, Math.max(share * height, 6));
    pen.textAlign = "center";
    for (const [words, share] of across) pen.fillText(words, LEFT + Math.min(share * width, width - 6), height + 11);
  }

  // `points` are shares across and down. A null breaks the line.
  line(points, ink, lineWidth) {
    const { pen, width, height } = this;
    pen.beginPath();
    points.forEach((point, at) => {
      if (!point) return;
      const [x, y] = point.map((share) => Math.max(0, Math.min(1, share)));
      pen[points[at - 1] ? "lineTo" : "moveTo"](LEFT + x * width, y * height);
    });
    Object.assign(pen, { strokeStyle: ink, lineWidth, lineJoin: "round", lineCap: "round" }).stroke();
  }

  dot([x, y], radius, ink, words = "") {
    const { pen } = this;
    const [left, top] = [LEFT + Math.max(0, Math.min(1, x)) * this.width, Math.max(0, Math.min(1, y)) * this.height];
    pen.beginPath();
    pen.arc(left, top, radius, 0, 2 * Math.PI);
    Object.assign(pen, { fillStyle: ink }).fill();
    Object.assign(pen, { fillStyle: this.ink, textAlign: "center" }).fillText(words, left, top);
  }
}

const between = (low, high) => (hz) => Math.log(hz / low) / Math.log(high / low);

class Charts {
  constructor(part, palette) {
    [this.spectrogram, this.pitch, this.vowels] = ["spectrogram", "pitch", "vowels"].map((id) => new Chart(part(id)));
    Object.assign(this, { palette, levels: new Float32Array(256), rows: Math.round((TOP_HZ * 512) / RATE) });
    // A ring of columns, one for each frame.
    this.ring = Object.assign(document.createElement("canvas"), { width: SHOWN, height: this.rows }).getContext("2d");
    this.column = this.ring.createImageData(1, this.rows);
    this.reset();
  }

  reset() {
    Object.assign(this, { drawn: 0, loudest: -55, usualHz: null, frames: new Map() });
    Object.assign(this.ring, { fillStyle: `rgb(${this.palette[0]})` }).fillRect(0, 0, SHOWN, this.rows);
  }

  // Each row is a frame's pitch and first two formants, or zeros.
  take(first, rows) {
    rows.forEach((row, at) => {
      if (row[0] && !this.frames.has(first + at)) this.usualHz = (this.usualHz ?? row[0]) ** 0.995 * row[0] ** 0.005;
      this.frames.set(first + at, row);
    });
    this.latest = first + rows.length - 1;
    for (const frame of this.frames.keys()) {
      if (frame >= this.latest - SHOWN) break;
      this.frames.delete(frame);
    }
  }

  hear(analyser, now) {
    analyser.getFloatFrequencyData(this.levels);
    // The tilt shows the upper formants, and the top of the scale follows the loudest sound of late.
    const levels = this.levels.slice(0, this.rows).map((level, bin) => level + 10 * Math.log10(1 + (bin / 24) ** 2));
    this.loudest = Math.max(this.loudest - 0.02, ...levels, -55);
    levels.forEach((level, bin) => {
      const shade = Math.round(255 * Math.max(0, 1 + (level - this.loudest) / 55));
      this.column.data.set([...this.palette[shade], 255], 4 * (this.rows - 1 - bin));
    });
    for (this.drawn = Math.max(this.drawn, Math.floor(now) - SHOWN); this.drawn < now; this.drawn++) {
      this.ring.putImageData(this.column, this.drawn % SHOWN, 0);
    }
  }

  draw(now, { contour, targets, voice }, ink, hitWords) {
    // With a melody to follow, part of the width shows what comes next.
    const past = contour.length ? 0.7 * SHOWN : SHOWN;
    const times = [0, 1, 2, 3, 4, 5].filter((s) => 100 * s < past).map((s) => [s ? `−${s} s` : "now", (past - 100 * s) / SHOWN]);
    for (const chart of [this.spectrogram, this.pitch, this.vowels]) chart.clear(ink);
    this.drawSpectrogram(past, times);
    this.drawPitch(Math.floor(now) - past, past, times, contour);
    this.drawVowels(targets, voice === "child" ? 1.2 : voice === "woman" ? 1 : 0.88, hitWords);
  }

  drawSpectrogram(past, times) {
    const { pen, width, height } = this.spectrogram;
    const start = (this.drawn + SHOWN - past) % SHOWN;
    const scale = width / SHOWN;
    const older = Math.min(past, SHOWN - start);
    this.spectrogram.axes(times, [1, 2, 3, 4, 5].map((khz) => [khz, 1 - (1000 * khz) / TOP_HZ]));
    pen.drawImage(this.ring.canvas, start, 0, older, this.rows, LEFT, 0, older * scale + 1, height);
    if (older < past) pen.drawImage(this.ring.canvas, 0, 0, past - older, this.rows, LEFT + older * scale, 0, (past - older) * scale, height);
  }

  drawPitch(first, past, times, contour) {
    const down = between(600, 60);
    const trace = (count, hzAt) =>
      Array.from({ length: count }, (_, at) => (hzAt(first + at) ? [at / SHOWN, down(hzAt(first + at))] : null));
    this.pitch.axes(times, [75, 100, 150, 200, 300, 400].map((hz) => [hz, down(hz)]));
    if (contour.length) {
      // It is given over its own median, and is drawn in the speaker's range.
      const usual = this.usualHz ?? 160;
      this.pitch.line(trace(SHOWN, (frame) => usual * contour.at(frame % contour.length)), `${TARGET}77`, 9);
      this.pitch.line([[past / SHOWN, 0], [past / SHOWN, 1]], this.pitch.ink, 1);
    }
    this.pitch.line(trace(past, (frame) => this.frames.get(frame)?.[0]), ACCENT, 3);
  }

  drawVowels(targets, size, hitWords) {
    const [across, down] = [between(3300 * size, 720 * size), between(240 * size, 1100 * size)];
    const ticks = (marks, place) => marks.map((hz) => [hz, place(hz)]).filter(([, share]) => share > 0 && share < 1);
    this.vowels.axes(ticks([3000, 2000, 1500, 1000], across), ticks([300, 400, 600, 800, 1200], down));
    for (let age = VOWEL_TRAIL; age >= 0; age--) {
      const [, first, second] = this.frames.get(this.latest - age) ?? [];
      const ink = `rgb(20 146 159 / ${1 - age / (VOWEL_TRAIL + 1)})`;
      const place = [across(second), down(first)];
      if (place.every((share) => share > 0 && share < 1)) this.vowels.dot(place, age ? 3.5 : 7, ink);
    }
    for (const { word, hz, aim } of targets) {
      const [colour, label] = hitWords.has(word) ? ["#1b9e5a99", `✓ ${word}`] : [`${TARGET}66`, word];
      this.vowels.dot([across(hz[1]), down(hz[0])], 20, aim ? colour : "transparent", label);
    }
  }
}
