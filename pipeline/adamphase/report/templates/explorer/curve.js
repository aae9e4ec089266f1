// A curve: the quantity against one axis. Cells without a value are marked along the foot.

const MOST_MARKERS = 60;
const FLAT = 0.1; // of the range of a stage's values

function curveOf(stage, layer, slice, zoom) {
  const { centres, control } = slice.x;
  const cells = centres.map((x, i) => ({ x, row: slice.rowAt(i, 0) })).filter(({ row }) => row !== NO_ROW);
  const { range: [low, high], ticks } = valueAxis(stage, layer, cells.map(({ row }) => row));
  const blanks = cells.filter(({ row }) => !keyIn(layer, row).isShaded);
  const foot = layer.heights ? low - 0.03 * (high - low) : 0.5;
  const range = [blanks.length && layer.heights ? foot - 0.03 * (high - low) : low, high];
  const y = { title: layer.label, range, ticks };
  const frame = frameOf(parameterAxis(stage, slice.x, zoom?.[0]), y, 24);
  const { layout, traces, legend } = frame;
  Object.assign(layout.yaxis, { fixedrange: true, showgrid: true });
  layout.xaxis.showgrid = true;
  if (layer.ascent) {
    const { colour } = layer.keys.find(({ label }) => label === "ascends");
    const across = { xref: "paper", x0: 0, x1: 1, y0: 0, layer: "below" };
    layout.shapes.push(
      { ...across, type: "rect", y1: range[+(layer.ascent > 0)], fillcolor: colour, opacity: 0.12, line: { width: 0 } },
      { ...across, type: "line", y1: 0, name: "boundary", line: { color: INK, width: 1.2 } },
    );
    legend.push({ label: "ascends", colour: `${colour}30`, look: "fill" }, { label: layer.boundary, look: "line" });
  }
  if (layer.heights) traces.push(...valueTraces(layer, cells, control.isNames));
  const colours = blanks.map(({ row }) => keyIn(layer, row).colour);
  const symbol = colours.map((colour) => (colour ? "square" : "line-ne"));
  const line = { color: colours.map((colour) => (colour ? "#0003" : GREY)), width: 1 };
  const marker = { symbol, size: 11, color: colours.map((colour) => colour ?? GREY), line };
  traces.push({ x: blanks.map(({ x }) => x), y: blanks.map(() => foot), mode: "markers", marker });
  legend.push(...keysOf(layer, blanks.map(({ row }) => row)));
  markDoubts(frame, layer, slice, (at) => layer.heights[slice.grid[at]]);
  markCommonSettings(frame, [slice.x]);
  return frame;
}

// The stage's scale. A curve that would lie flat on it is enlarged, and ticked at its extremes.
function valueAxis(stage, layer, rows) {
  const { heights, range = [0, 1], ticks = [], ascent, lower, upper } = layer;
  const placed = heights ? rows.filter((row) => !Number.isNaN(heights[row])) : [];
  placed.sort((a, b) => heights[a] - heights[b]);
  const extremes = placed.length ? [placed[0], placed.at(-1)] : [];
  const ends = [heights, lower, upper].flatMap((each) => (each ? placed.map((row) => each[row]) : []));
  const [low, high] = [Math.min, Math.max].map((pick) => pick(...ends.filter(Number.isFinite), ...(ascent ? [0] : [])));
  const least = ascent ? 0 : 1e-4; // heights have 32 bits
  if (!(high - low > least && high - low < FLAT)) return { range, ticks };
  const { values } = stage.results.find(({ name }) => name === layer.column);
  const label = (row) => {
    const value = ascent ? Math.sign(heights[row]) * Math.abs(values[row]) : values[row];
    return String(Number(value.toPrecision(ascent ? 3 : 6))).replace(/^-/, "−");
  };
  const own = [...extremes.map((row) => [heights[row], label(row)]), ...(ascent ? [[0, "0"]] : [])];
  const margin = 0.06 * (high - low);
  return { range: [low - margin, high + margin], ticks: own.sort(([a], [b]) => a - b) };
}

// The line, with its intervals. Names have no order, so nothing joins them.
function valueTraces(layer, cells, isNames) {
  const known = (height) => (Number.isNaN(height) ? null : height);
  const isSparse = isNames || cells.length <= MOST_MARKERS;
  const line = {
    x: cells.map(({ x }) => x),
    y: cells.map(({ row }) => known(layer.heights[row])),
    mode: isNames ? "markers" : "lines+markers",
    line: { color: BLUE, width: 2 },
    marker: { color: BLUE, size: isSparse ? 7 : 3 },
  };
  if (!layer.lower) return [line];
  const bars = {
    x: cells.flatMap(({ x }) => [x, x, null]),
    y: cells.flatMap(({ row }) => [known(layer.lower[row]), known(layer.upper[row]), null]),
    mode: isSparse ? "lines+markers" : "lines",
    line: { color: `${BLUE}88`, width: 1.5 },
    marker: { symbol: "line-ew", size: 7, line: { color: BLUE, width: 1 } },
  };
  return [bars, line];
}
