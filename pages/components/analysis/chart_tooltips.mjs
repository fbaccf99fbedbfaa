/** Shows the value under the pointer in the charts of static_charts.py, which hold their data in attributes. */

const POINTER_OFFSET_PX = 14;

/**
 * Return the one of the evenly spaced `values` whose bin contains `position`, which is from 0 to 1.
 * @template T
 * @param {T[]} values
 * @param {number} position
 */
export function getValueAt(values, position) {
  return values[Math.max(0, Math.min(Math.floor(position * values.length), values.length - 1))];
}

/**
 * Return a pixel's level in dB relative to the loudest. `colourSums` has R + G + B for each level up to 0 dB.
 * @param {Iterable<number>} pixel
 * @param {number[]} colourSums
 */
export function findLevelDb([red, green, blue], colourSums) {
  const distances = colourSums.map((sum) => Math.abs(sum - red - green - blue));
  return distances.indexOf(Math.min(...distances)) - colourSums.length + 1;
}

/**
 * Return the RGBA values of `image` at `x` and `y`, which are from 0 to 1.
 * @param {HTMLImageElement} image
 * @param {number} x
 * @param {number} y
 */
function readPixel(image, x, y) {
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext("2d"));
  const toOffset = (/** @type {number} */ position, /** @type {number} */ size) =>
    -Math.max(0, Math.min(Math.floor(position * size), size - 1));
  context.drawImage(image, toOffset(x, image.naturalWidth), toOffset(y, image.naturalHeight));
  return context.getImageData(0, 0, 1, 1).data;
}

/**
 * @param {HTMLImageElement} image a panel of the audio chart
 * @param {PointerEvent} event
 */
function formatPanelValue(image, { clientX, clientY }) {
  const { left, top, width, height } = image.getBoundingClientRect();
  const x = (clientX - left) / width;
  const y = (clientY - top) / height;
  const { startS, durationS } = /** @type {HTMLElement} */ (image.closest(".audio-chart")).dataset;
  const time = `${(Number(startS) + x * Number(durationS)).toFixed(2)} s`;
  const { peaks, pitchesHz, bandsHz, colourSums } = JSON.parse(image.dataset.values ?? "{}");
  if (peaks) return `${time}, peak ${getValueAt(peaks, x)}`;
  if (pitchesHz) return `${time}, ${getValueAt(pitchesHz, x) ? `${getValueAt(pitchesHz, x)} Hz` : "no pitch"}`;
  return `${time}, ${getValueAt(bandsHz, 1 - y)} Hz, ${findLevelDb(readPixel(image, x, y), colourSums)} dB`;
}

/** @param {PointerEvent} event */
function formatValue(event) {
  const element = event.target instanceof Element && event.target.closest(".chart :is([data-tooltip], [data-values])");
  if (element instanceof HTMLImageElement) return formatPanelValue(element, event);
  return element instanceof HTMLElement ? element.dataset.tooltip : undefined;
}

/** Add the tooltip and its listeners to the document, unless it has them. */
export function installChartTooltip() {
  if (document.querySelector(".chart-tooltip")) return;
  const tooltip = Object.assign(document.createElement("div"), { className: "chart-tooltip", hidden: true });
  document.body.append(tooltip);

  /** @param {PointerEvent} event */
  function updateTooltip(event) {
    const text = formatValue(event);
    tooltip.hidden = !text;
    if (!text) return;
    tooltip.textContent = text;
    const maxLeft = document.documentElement.clientWidth - tooltip.offsetWidth;
    tooltip.style.left = `${Math.max(0, Math.min(event.clientX - tooltip.offsetWidth / 2, maxLeft))}px`;
    tooltip.style.top = `${event.clientY - tooltip.offsetHeight - POINTER_OFFSET_PX}px`;
  }

  addEventListener("pointermove", updateTooltip);
  addEventListener("pointerdown", updateTooltip);
  for (const type of ["scroll", "keydown", "popstate"]) {
    addEventListener(type, () => (tooltip.hidden = true), { capture: true });
  }
}
