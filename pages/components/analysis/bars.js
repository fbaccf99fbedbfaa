// A waveform as an SVG of upright bars. `peaks` run from 0 to 1, and `inkAt` gives the colour at a share of the length.
function bars(peaks, inkAt) {
  const make = (tag, attributes) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    return made;
  };
  const svg = make("svg", { viewBox: `0 -1 ${peaks.length} 2`, preserveAspectRatio: "none", "aria-hidden": true });
  peaks.forEach((peak, at) => {
    const reach = Math.max(peak, 0.03);
    svg.append(make("rect", { x: at + 0.15, y: -reach, width: 0.7, height: 2 * reach, fill: inkAt((at + 0.5) / peaks.length) }));
  });
  return svg;
}
