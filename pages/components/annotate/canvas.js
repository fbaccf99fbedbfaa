// Draws a document's sound and regions, and turns the pointer's moves into a view, a selection or new bounds.

const DETAIL_UP_TO_MS = 120_000;
const NARROWEST_MS = 500;
const STRIP_DELAY_MS = 100;
const EDGE_PX = 7;
const [LABELS_PX, WAVE_PX, AXIS_PX] = [22, 70, 18];
const TICKS_S = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1200];

function clock(ms, decimals = 1) {
  const seconds = (ms / 1000).toFixed(decimals);
  return `${Math.floor(seconds / 60)}:${(seconds % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0")}`;
}

class Canvas {
  constructor(editor, view, whole) {
    Object.assign(this, { editor, view, whole, start: 0, end: 1, width: 1 });
    this.pictures = new Pictures(editor.data.url, () => this.redraw());
    view.onpointerdown = (event) => this.press(event);
    view.onpointermove = (event) => this.move(event);
    view.onpointerup = view.onpointercancel = (event) => this.release(event);
    view.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    whole.onpointerdown = whole.onpointermove = (event) => {
      if (!event.buttons || !editor.document) return;
      whole.setPointerCapture(event.pointerId);
      this.centre((event.offsetX / whole.clientWidth) * this.length, this.end - this.start);
    };
    this.resized = new ResizeObserver(() => this.redraw());
    this.resized.observe(view);
  }

  get length() {
    return Math.round(1000 * this.editor.document.seconds);
  }

  centre(middle, width) {
    width = Math.min(Math.max(width, NARROWEST_MS), this.length);
    this.start = Math.min(Math.max(middle - width / 2, 0), this.length - width);
    this.end = this.start + width;
    this.redraw();
  }

  zoom(factor, around = (this.start + this.end) / 2) {
    const width = this.end - this.start;
    factor = Math.max(factor, NARROWEST_MS / width);
    this.centre(around + (this.start + width / 2 - around) * factor, width * factor);
  }

  reveal([, start, end], width = this.end - this.start) {
    const fits = start >= this.start && end <= this.end && width === this.end - this.start;
    if (!fits) this.centre((start + end) / 2, Math.max(width, 1.2 * (end - start)));
  }

  x(ms) {
    return ((ms - this.start) / (this.end - this.start)) * this.width;
  }

  time(x) {
    const ms = this.start + (x / this.width) * (this.end - this.start);
    return Math.round(Math.min(Math.max(ms, 0), this.length));
  }

  visible() {
    const { document, channel } = this.editor;
    return document.regions.filter(({ place }) => place[0] === channel && place[1] < this.end && place[2] > this.start);
  }

  // The region under `x`, and which of its bounds a drag there would move. The selected one comes first.
  hit(x) {
    const { region: selected, cuttable } = this.editor;
    const regions = this.visible().sort((a, b) => (b === selected) - (a === selected));
    for (const region of cuttable ? regions : []) {
      const wide = this.x(region.place[2]) - this.x(region.place[1]) > 2 * EDGE_PX;
      const edge = wide && [1, 2].find((side) => Math.abs(this.x(region.place[side]) - x) < EDGE_PX);
      if (edge) return { region, bounds: [edge] };
    }
    const region = regions.find(({ place }) => this.x(place[1]) <= x && x <= this.x(place[2]));
    return { region, bounds: region ? [1, 2] : [] };
  }

  wheel(event) {
    if (!this.editor.document) return;
    event.preventDefault();
    const [across, down] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode ? 16 : 1));
    const width = this.end - this.start;
    if (!event.shiftKey && Math.abs(down) > Math.abs(across)) return this.zoom(1.003 ** down, this.time(event.offsetX));
    this.centre(this.start + width * (0.5 + (across || down) / this.view.clientWidth), width);
  }

  press({ offsetX, pointerId }) {
    if (!this.editor.document) return;
    this.view.setPointerCapture(pointerId);
    this.drag = { ...this.hit(offsetX), x: offsetX, from: this.time(offsetX) };
  }

  move({ offsetX }) {
    if (!this.editor.document) return;
    const { drag, editor } = this;
    if (!drag) return (this.view.style.cursor = ["crosshair", "col-resize", "grab"][this.hit(offsetX).bounds.length]);
    if (!editor.cuttable || (!drag.place && Math.abs(offsetX - drag.x) < 5)) return;
    const now = this.time(offsetX);
    const [channel, start, end] = drag.region?.place ?? [editor.channel, drag.from, now];
    const by = drag.bounds[1] ? Math.min(Math.max(now - drag.from, -start), this.length - end) : 0;
    const bounds = drag.bounds.length === 1 ? [drag.bounds[0] === 1 ? end : start, now] : [start + by, end + by];
    drag.place = [channel, ...bounds.sort((a, b) => a - b)];
    this.redraw();
  }

  release({ type }) {
    const { drag, editor } = this;
    this.drag = undefined;
    if (!drag || type === "pointercancel") return this.redraw();
    if (drag.place) editor.recut(drag.region, drag.place);
    else editor.point(drag.region, drag.from);
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = undefined;
      this.style = getComputedStyle(this.view);
      if (!this.editor.document) return [this.view, this.whole].forEach((canvas) => this.cleared(canvas));
      this.width = this.view.clientWidth;
      this.drawView();
      this.drawWhole();
      if (this.editor.sound.position !== undefined) this.redraw();
    });
  }

  cleared(canvas) {
    const { clientWidth: width, clientHeight: height } = canvas;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `12px ${this.style.fontFamily}`;
    return [context, width, height];
  }

  // The pictures that cover the view, each with its start and end.
  tiles() {
    const { document, channel, data } = this.editor;
    const whole = this.pictures.get(document.key, channel);
    if (!whole) return [];
    const tiles = [[whole, 0, this.length]];
    const blockMs = 1000 * data.blockS;
    const finer = whole.peaks.length < this.length / 11 && this.end - this.start <= DETAIL_UP_TO_MS;
    for (let block = Math.floor(this.start / blockMs); finer && block * blockMs < this.end; block++) {
      const picture = this.pictures.get(document.key, channel, block, whole);
      if (picture) tiles.push([picture, block * blockMs, Math.min((block + 1) * blockMs, this.length)]);
    }
    return tiles;
  }

  drawView() {
    const [context, width, height] = this.cleared(this.view);
    const [top, bottom, tiles] = [LABELS_PX + WAVE_PX, height - AXIS_PX, this.tiles()];
    const peaks = new Float32Array(Math.ceil(width));
    for (const [picture, start, end] of tiles) {
      const column = (ms) => ((ms - start) / (end - start)) * picture.peaks.length;
      const [from, to] = [Math.max(start, this.start), Math.min(end, this.end)];
      const source = [column(from), 1, column(to) - column(from), picture.spectrogram.height - 1];
      context.drawImage(picture.spectrogram, ...source, this.x(from), top, this.x(to) - this.x(from), bottom - top);
      for (let x = Math.floor(this.x(from)); x < this.x(to); x++) {
        const first = Math.max(Math.floor(column(this.time(x))), 0);
        peaks[x] = Math.max(0, ...picture.peaks.subarray(first, Math.max(column(this.time(x + 1)), first + 1)));
      }
    }
    context.fillStyle = "#14929f";
    peaks.forEach((peak, x) => {
      const size = Math.max((peak / (tiles[0]?.[0].loudest ?? 1)) * WAVE_PX, 1);
      context.fillRect(x, LABELS_PX + (WAVE_PX - size) / 2, 1, size);
    });
    const made = this.drag?.place && !this.drag.region ? [{ place: this.drag.place, answers: {} }] : [];
    for (const region of [...this.visible(), ...made]) this.drawRegion(context, region, bottom);

    context.fillStyle = this.style.color;
    const tickS = TICKS_S.find((seconds) => this.x(this.start + 1000 * seconds) > 70) ?? 1800;
    for (let tick = Math.ceil(this.start / 1000 / tickS); 1000 * tick * tickS < this.end; tick++) {
      context.fillRect(this.x(1000 * tick * tickS), bottom, 1, 5);
      context.fillText(clock(1000 * tick * tickS, +(tickS < 1)), this.x(1000 * tick * tickS) + 3, height - 4);
    }
    context.fillStyle = "white";
    context.fillText("8 kHz", 3, top + 12);
    context.fillStyle = "#e8362d";
    context.fillRect(this.x(this.editor.sound.position ?? this.editor.cursor ?? -1e9) - 1, LABELS_PX, 2, bottom - LABELS_PX);
  }

  drawRegion(context, region, bottom) {
    const [, start, end] = (region === this.drag?.region && this.drag.place) || region.place;
    const [left, width, selected] = [this.x(start), this.x(end) - this.x(start), region === this.editor.region];
    const [words, ink] = [this.editor.describe(region), this.editor.ink(region)];
    context.save();
    context.fillStyle = ink;
    context.globalAlpha = selected ? 0.28 : 0.14;
    context.fillRect(left, 0, width, LABELS_PX + WAVE_PX);
    context.globalAlpha = 1;
    context.fillRect(left, 0, width, 3);
    context.strokeStyle = selected ? "#14b8c8" : "#9a9a9a";
    context.lineWidth = selected ? 3 : 1;
    context.beginPath();
    context.rect(left, 0, width, bottom);
    if (selected || width > 6) context.stroke();
    context.clip();
    context.fillStyle = this.style.color;
    if (width > 24) context.fillText(words, Math.max(left, 0) + 5, 17);
    context.restore();
  }

  drawWhole() {
    const [context, width, height] = this.cleared(this.whole);
    const scale = width / this.length;
    const { document } = this.editor;
    // A thousand regions are too many to draw for every frame, or before an edit has been saved.
    if (this.strip?.document !== document || this.strip.width !== width) this.drawStrip(width, height);
    else if (this.strip.regions !== document.regions) {
      this.strip.regions = document.regions;
      setTimeout(() => this.drawStrip(width, height), STRIP_DELAY_MS);
    }
    if (width) context.drawImage(this.strip.image, 0, 0, width, height);
    context.strokeStyle = this.style.color;
    context.strokeRect(this.start * scale + 0.5, 0.5, Math.max((this.end - this.start) * scale - 1, 2), height - 1);
  }

  drawStrip(width, height) {
    const { document } = this.editor;
    if (!document) return;
    const image = new OffscreenCanvas(width * devicePixelRatio, height * devicePixelRatio);
    const [context, scale] = [image.getContext("2d"), width / this.length];
    context.scale(devicePixelRatio, devicePixelRatio);
    for (const region of document.regions) {
      const [, start, end] = region.place;
      const size = this.editor.isLabelled(region) ? height - 8 : 6;
      context.fillStyle = this.editor.ink(region);
      context.fillRect(start * scale, (height - size) / 2, Math.max((end - start) * scale - 0.5, 0.5), size);
    }
    this.strip = { document, regions: document.regions, width, image };
    this.redraw();
  }
}
