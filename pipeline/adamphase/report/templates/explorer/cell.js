// A cell's exact values, as text. Nothing from the table is ever parsed as HTML.

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function valueList(columns, row, drawn) {
  const list = element("dl");
  for (const column of columns) {
    const text = textIn(column, row);
    if (!text) continue;
    const className = column.name === drawn ? "drawn" : "";
    const value = element("dd", { className }, text);
    value.dataset.column = column.name;
    list.append(element("dt", { className }, column.label ?? column.name), value);
  }
  return list;
}

const varies = ({ texts }) => texts.length > 1;

// What the picture says of the cell, then its results and the parameters that vary.
function description(stage, layer, row) {
  if (row === NO_ROW) return [element("p", { className: "reading" }, NOT_IN_GRID)];
  const doubts = layer ? layer.doubts.filter(({ marks }) => marks[row]) : [];
  const readings = [layer && keyIn(layer, row), ...doubts].filter((each) => each?.label);
  return [
    ...readings.map(({ label }) => element("p", { className: "reading" }, label)),
    valueList(stage.results, row, layer?.column),
    valueList(stage.parameters.filter(varies), row),
  ];
}

function showCell(stage, layer, row) {
  $("cell").replaceChildren(...description(stage, layer, row));
  $("fixed").replaceChildren(valueList(stage.parameters.filter((each) => !varies(each)), row));
  $("recompute").hidden = row === NO_ROW;
  const { line = "", note = "" } = row === NO_ROW ? {} : commandFor(stage, row);
  $("command").replaceChildren(...line.split(/(?<= )/).map((word) => element("span", {}, word)));
  $("needs").textContent = note;
  $("copy").textContent = "Copy";
}

function showTip(stage, layer, row, { clientX, clientY }) {
  const tip = $("tip");
  tip.replaceChildren(...description(stage, layer, row));
  tip.hidden = false;
  const { clientWidth, clientHeight } = document.documentElement;
  const left = clientX + 18 + tip.offsetWidth < clientWidth ? clientX + 18 : clientX - 18 - tip.offsetWidth;
  tip.style.left = `${Math.max(0, left)}px`;
  tip.style.top = `${Math.max(0, Math.min(clientY + 18, clientHeight - tip.offsetHeight))}px`;
}

// Where the clipboard is refused, the command is left selected.
async function copyCommand() {
  try {
    await navigator.clipboard.writeText($("command").textContent);
    $("copy").textContent = "Copied";
  } catch {
    getSelection().selectAllChildren($("command"));
    $("copy").textContent = "Selected";
  }
}
