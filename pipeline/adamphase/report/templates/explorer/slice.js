// Finding cells. A place maps each control to a position among its values. A row that lacks a
// parameter, as SGD lacks beta2, holds for every value of it.

const [NO_ROW, NOT_IN_GRID] = [-1, "not in the grid"];

// The place of the allowed row that is nearest to `place`. The axes give way before the sliders.
function nearestPlace(stage, place, axes, isAllowed) {
  const distances = new Float32Array(stage.rows);
  for (const control of stage.controls) {
    const { codes, lacking, isNames } = control;
    const weight = axes.includes(control) ? 1e-3 : 1;
    const costs = Float32Array.from({ length: lacking + 1 }, (_, code) => {
      const steps = code === lacking ? 0 : Math.abs(code - place.get(control));
      return weight * (isNames ? 2 * Math.sign(steps) : steps / lacking);
    });
    for (let row = 0; row < stage.rows; row++) distances[row] += costs[codes[row]];
  }
  let best = NO_ROW;
  for (let row = 0; row < stage.rows; row++) {
    if ((best === NO_ROW || distances[row] < distances[best]) && isAllowed(row)) best = row;
  }
  const moved = new Map(place);
  for (const control of best === NO_ROW ? [] : stage.controls) {
    if (control.codes[best] !== control.lacking) moved.set(control, control.codes[best]);
  }
  return moved;
}

// The rows that agree with the sliders.
function rowsAt(stage, place, axes) {
  const rows = new Int32Array(stage.rows);
  let count = stage.rows;
  for (let row = 0; row < count; row++) rows[row] = row;
  for (const control of stage.controls.filter((each) => !axes.includes(each))) {
    const { codes, lacking } = control;
    const wanted = place.get(control);
    let kept = 0;
    for (let at = 0; at < count; at++) {
      const code = codes[rows[at]];
      if (code === wanted || code === lacking) rows[kept++] = rows[at];
    }
    count = kept;
  }
  return rows.subarray(0, count);
}

function isUsed(control, rows) {
  return rows.some((row) => control.codes[row] !== control.lacking);
}

// One direction of a slice: the values that its rows use, and where their cells begin and end.
function sideOf(control, rows) {
  const isPresent = new Uint8Array(control.lacking + 1);
  for (let at = 0; at < rows.length; at++) isPresent[control.codes[rows[at]]] = 1;
  const every = control.positions.map((_, code) => code);
  const present = every.filter((code) => isPresent[code]);
  const codes = present.length ? present : every;
  const centres = codes.map((code, at) => (control.isNames ? at : control.positions[code]));
  const gaps = centres.slice(1).map((centre, at) => centre - centres[at]);
  const margin = (gaps.length ? Math.min(...gaps) : 0.04 * Math.max(Math.abs(centres[0]), 1)) / 2;
  const middles = gaps.map((gap, at) => centres[at] + gap / 2);
  const indexOf = new Int32Array(control.lacking + 1).fill(-1);
  codes.forEach((code, at) => (indexOf[code] = at));
  const edges = [centres[0] - margin, ...middles, centres.at(-1) + margin];
  return { control, codes, centres, edges, indexOf, isLacked: isPresent[control.lacking] === 1 };
}

// A line or a plane of rows. `rowAt(i, j)` is NO_ROW where the grid has no cell.
function cut(stage, place, axes) {
  const rows = rowsAt(stage, place, axes);
  const [x, y] = axes.map((control) => sideOf(control, rows));
  const [width, height] = [x.codes.length, y ? y.codes.length : 1];
  const grid = new Int32Array(width * height).fill(NO_ROW);
  for (let at = 0; at < rows.length; at++) {
    const row = rows[at];
    const across = x.indexOf[x.control.codes[row]];
    const up = y ? y.indexOf[y.control.codes[row]] : 0;
    for (let j = Math.max(up, 0); j < (up < 0 ? height : up + 1); j++) {
      for (let i = Math.max(across, 0); i < (across < 0 ? width : across + 1); i++) {
        grid[j * width + i] = row;
      }
    }
  }
  return { rows, x, y, width, height, grid, rowAt: (i, j) => grid[j * width + i] };
}

// The index of the cell that covers a position, or -1.
function indexAt({ edges }, position) {
  if (!(position >= edges[0] && position <= edges.at(-1))) return -1;
  let [low, high] = [0, edges.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (position < edges[middle]) high = middle;
    else low = middle;
  }
  return low;
}
