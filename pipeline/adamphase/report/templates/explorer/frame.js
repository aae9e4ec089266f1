// What maps and curves share: axes, margins, marks of common settings, and the call to Plotly.
// Everything is drawn at positions that Python has scaled, so all of Plotly's axes are linear.

const MARKERS = [["circle", "○"], ["square", "□"], ["triangle-up", "△"], ["diamond", "◇"]];
const DOUBT_MARKERS = [["x", "✕"], ["star", "☆"]];
const LETTER = 7; // about the width of one, in pixels
const $ = (id) => document.getElementById(id);

// Plotly reads tags in its labels.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const widest = (ticks) => LETTER * Math.max(0, ...ticks.map(([, label]) => label.length));
const within = ([low, high]) => ([position]) => position >= low && position <= high;
const whiteMarker = (symbol) => ({ symbol, size: 10, color: "white", line: { color: INK, width: 1.2 } });
const isNarrow = () => $("plot").clientWidth < 480;

function titleOf(stage, control) {
  const tied = control.tied.map((name) => stage.byName.get(name).label);
  return control.label + (tied.length ? ` (with ${tied.join(", ")} tied to it)` : "");
}

// The scale's ticks or, for names, few values and close views, the cells' own.
function ticksOf({ control, codes, centres }, range) {
  const shortened = (label) => (isNarrow() && label.length > 12 ? `${label.slice(0, 11)}…` : label);
  const own = codes.map((code, at) => [centres[at], shortened(control.labels[code])]).filter(within(range));
  const usual = (control.ticks ?? []).filter(within(range));
  return usual.length >= 3 && own.length > 6 ? usual : own;
}

// As many of the ticks as have `room` pixels each.
function spaced(ticks, [low, high], pixels, room) {
  let last = -Infinity;
  return ticks.filter(([position]) => {
    const here = ((position - low) / (high - low)) * pixels;
    if (here - last < room) return false;
    last = here;
    return true;
  });
}

function tickOptions(ticks) {
  return {
    tickmode: "array",
    tickvals: ticks.map(([position]) => position),
    ticktext: ticks.map(([, label]) => plain(label)),
  };
}

// The layout of two axes, each a title, a range and ticks, and the pixels that they enclose.
function frameOf(x, y, right) {
  const { clientWidth: width, clientHeight: height } = $("plot");
  const margin = { l: widest(y.ticks) + 38, r: right, t: 8, b: 50, pad: 0, autoexpand: false };
  const across = width - margin.l - margin.r;
  const isTurned = x.isNames && (widest(x.ticks) + 8) * x.ticks.length > across;
  if (isTurned) margin.b = Math.min(widest(x.ticks) + 36, height / 2);
  const area = { left: margin.l, top: margin.t, width: across, height: height - margin.t - margin.b };
  const axis = ({ title, range, ticks }, pixels, room) => ({
    ...tickOptions(spaced(ticks, range, pixels, room)),
    title: { text: plain(title), font: { size: 14 }, standoff: 6 },
    type: "linear",
    range: [...range],
    ticks: "outside",
    ticklen: 4,
    showline: true,
    linecolor: INK,
    zeroline: false,
    showgrid: false,
    gridcolor: PALE,
  });
  const layout = {
    width,
    height,
    margin,
    xaxis: { ...axis(x, across, isTurned ? 13 : widest(x.ticks) + 8), tickangle: isTurned ? -90 : 0 },
    yaxis: axis(y, area.height, 14),
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: INK },
    showlegend: false,
    hovermode: false,
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger must scroll
    shapes: [],
    annotations: [],
  };
  return { layout, area, ranges: [x.range, y.range], traces: [], legend: [] };
}

function parameterAxis(stage, side, zoom) {
  const range = zoom ?? [side.edges[0], side.edges.at(-1)];
  const { isNames } = side.control;
  return { title: titleOf(stage, side.control), range, ticks: ticksOf(side, range), isNames };
}

// Points where both axes are Adam's hyperparameters, and lines where one is.
function markCommonSettings(frame, sides) {
  const marked = sides.flatMap((side, n) => (side?.control.marks ? [n] : []));
  const labelsAt = new Map();
  for (const label of marked.length ? Object.keys(sides[marked[0]].control.marks) : []) {
    const spot = marked.map((n) => sides[n].control.marks[label]);
    if (marked.every((n, at) => within(frame.ranges[n])([spot[at]]))) {
      labelsAt.set(String(spot), [spot, [...(labelsAt.get(String(spot))?.[1] ?? []), label]]);
    }
  }
  [...labelsAt.values()].forEach(([spot, labels], index) => {
    const [symbol, sign] = MARKERS[index % MARKERS.length];
    const marker = whiteMarker(symbol);
    const point = frame.ranges.map(([, high]) => high);
    marked.forEach((n, at) => (point[n] = spot[at]));
    frame.traces.push({ x: [point[0]], y: [point[1]], mode: "markers", marker, cliponaxis: false });
    frame.legend.push({ label: labels.join(", "), sign });
    if (marked.length === 1) {
      const [x0, y0] = point.map((end, n) => (n === marked[0] ? end : frame.ranges[n][0]));
      const line = { type: "line", x0, y0, x1: point[0], y1: point[1] };
      frame.layout.shapes.push(
        { ...line, line: { color: "#ffffff99", width: 1 } },
        { ...line, line: { color: INK, width: 1, dash: "3px,3px" } },
      );
    }
  });
}

// The legend's entries for the keys that these rows have.
function keysOf(layer, rows) {
  const isPresent = new Uint8Array(layer.keys.length);
  for (let at = 0; at < rows.length; at++) isPresent[layer.keyCodes[rows[at]]] = 1;
  const keys = layer.keys.filter((key, code) => key.label && isPresent[code]);
  return keys.map(({ label, colour }) => ({ label, colour, look: colour ? "fill" : "hatched" }));
}

// Marks on the cells whose search gave a value but did not finish.
function markDoubts(frame, layer, { grid, width, x }, heightAt) {
  layer.doubts.forEach(({ label, marks }, index) => {
    const cells = [...grid.keys()].filter((at) => marks[grid[at]]);
    if (!cells.length) return;
    const [symbol, sign] = DOUBT_MARKERS[index];
    const points = { x: cells.map((at) => x.centres[at % width]), y: cells.map(heightAt) };
    frame.traces.push({ ...points, mode: "markers", marker: whiteMarker(symbol) });
    frame.legend.push({ label, sign });
  });
}

function plot({ traces, layout }) {
  const options = { displayModeBar: false, doubleClick: false, showTips: false, showAxisRangeEntryBoxes: false };
  return Plotly.react($("plot"), traces.length ? traces : [{ x: [], y: [] }], layout, options);
}
