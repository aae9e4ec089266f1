// The state of the page, and what the reader's actions do to it.

const stages = JSON.parse($("stages").textContent);
let view; // stage, layer, axes, place and zoom, and the slice and frame drawn from them

function openStage(index) {
  const stage = decoded(stages[index]);
  const place = new Map(stage.controls.map((each) => [each, each.isNames ? 0 : each.lacking >> 1]));
  view = { stage, place, axes: [] };
  showSize(stage);
  for (const part of document.querySelectorAll("label.drawn, figure")) part.hidden = !stage.controls.length;
  if (stage.controls.length) return openLayer(0);
  makeSliders(view);
  showCell(stage, undefined, 0);
}

// Moves to cells that have this quantity, and to axes that those cells have.
function openLayer(index) {
  const { stage } = view;
  const layer = (view.layer = stage.layers[index]);
  view.place = nearestPlace(stage, view.place, view.axes, (row) => keyIn(layer, row).hasResult);
  const here = rowsAt(stage, view.place, []);
  const usable = stage.controls.filter((control) => isUsed(control, here));
  if (view.axes.length && view.axes.every((control) => usable.includes(control))) return setAxes(view.axes, view.zoom);
  const [first = stage.controls[0], ...rest] = usable;
  const second = rest.find((control) => control.lacking >= 3);
  if (!second) return setAxes([first]);
  const order = (control) => stage.parameters.findIndex(({ name }) => name === control.name);
  setAxes(second.isNames || order(first) < order(second) ? [first, second] : [second, first]);
}

function setAxes(axes, zoom) {
  Object.assign(view, { axes, zoom });
  showMenus(view);
  makeSliders(view, slide);
  draw();
}

// Choosing the other axis's parameter swaps the two.
function chooseAxis(n, control) {
  const axes = [...view.axes];
  if (control && control === axes[1 - n]) axes[1 - n] = axes[n] ?? view.stage.controls.find((each) => each !== control);
  axes[n] = control;
  setAxes(axes.filter(Boolean));
}

// In a union of grids, the other sliders follow to the nearest cell that has this value.
function slide(control, code) {
  const hasIt = (row) => control.codes[row] === code || control.codes[row] === control.lacking;
  view.place = nearestPlace(view.stage, view.place.set(control, code), view.axes, hasIt);
  draw();
}

function draw() {
  const { stage, layer, place, axes, zoom } = view;
  if (!layer) return;
  view.slice = cut(stage, place, axes);
  view.frame = (view.slice.y ? mapOf : curveOf)(stage, layer, view.slice, zoom);
  const isFirst = !$("plot").on; // Plotly adds it
  plot(view.frame);
  if (isFirst) listenToPlotly();
  showSliders(view);
  showCaption(view);
  select(selected());
}

const sides = () => [view.slice.x, view.slice.y].filter(Boolean);
const selected = () => sides().map((side) => Math.max(0, side.indexOf[view.place.get(side.control)]));

function select([i, j = 0]) {
  const { stage, layer, slice, place, frame: { area, ranges } } = view;
  const shares = sides().map((side, n) => {
    const at = [i, j][n];
    place.set(side.control, side.codes[at]);
    const ends = slice.y ? side.edges.slice(at, at + 2) : [side.centres[at], side.centres[at]];
    return ends.map((end) => (end - ranges[n][0]) / (ranges[n][1] - ranges[n][0]));
  });
  const [[left, right], [foot, top] = [0, 1]] = shares.map((ends) => ends.map((end) => Math.min(Math.max(end, 0), 1)));
  Object.assign($("cursor"), { className: slice.y ? "" : "upright", hidden: shares.some(([a, b]) => b < 0 || a > 1) });
  Object.assign($("cursor").style, {
    left: `${area.left + (area.width * (left + right)) / 2}px`,
    top: `${area.top + area.height * (1 - (foot + top) / 2)}px`,
    width: `${area.width * (right - left)}px`,
    height: `${area.height * (top - foot)}px`,
  });
  showCell(stage, layer, slice.rowAt(i, j));
  $("tip").hidden = true;
}

// The indices of the cell under the pointer, if there is one.
function pointedAt({ clientX, clientY }) {
  const { area, ranges } = view.frame;
  const { left, top } = $("plot").getBoundingClientRect();
  const shares = [(clientX - left - area.left) / area.width, 1 - (clientY - top - area.top) / area.height];
  const indices = sides().map((side, n) => indexAt(side, ranges[n][0] + shares[n] * (ranges[n][1] - ranges[n][0])));
  return shares.every((share) => share >= 0 && share <= 1) && !indices.includes(-1) ? indices : undefined;
}

function zoomTo(ranges) {
  view.zoom = ranges;
  draw();
}

function onKey(event) {
  const arrow = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] }[event.key];
  const move = arrow ?? { Home: [-Infinity, 0], End: [Infinity, 0], PageDown: [0, -Infinity], PageUp: [0, Infinity] }[event.key];
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "Enter") copyCommand();
  else if (event.key === "Escape") zoomTo(undefined);
  else if (move) {
    select(selected().map((at, n) => {
      const count = sides()[n].codes.length;
      return Math.min(Math.max(at + move[n] * (event.shiftKey ? Math.ceil(count / 10) : 1), 0), count - 1);
    }));
  } else return;
  event.preventDefault();
}

function listen() {
  const on = (id, type, act) => $(id).addEventListener(type, act);
  on("stage", "change", () => openStage($("stage").value));
  on("quantity", "change", () => openLayer($("quantity").value));
  ["x", "y"].forEach((id, n) => on(id, "change", () => chooseAxis(n, view.stage.controls[$(id).value])));
  on("copy", "click", copyCommand);
  on("frame", "keydown", onKey);
  on("frame", "pointerleave", () => ($("tip").hidden = true));
  on("frame", "pointermove", (event) => {
    const [i, j = 0] = (event.pointerType !== "touch" && pointedAt(event)) || [];
    if (i === undefined) $("tip").hidden = true;
    else showTip(view.stage, view.layer, view.slice.rowAt(i, j), event);
  });
  on("frame", "pointerdown", (event) => {
    const indices = pointedAt(event);
    if (indices) select(indices);
    $("frame").focus({ preventScroll: true, focusVisible: false });
  });
  addEventListener("resize", draw);
}

function listenToPlotly() {
  $("plot").on("plotly_doubleclick", () => zoomTo(undefined));
  $("plot").on("plotly_relayout", () => zoomTo(["xaxis", "yaxis"].map((axis) => [...$("plot").layout[axis].range])));
}

fillMenu("stage", stages.map(({ name }) => name), 0);
listen();
openStage(0);
