// A stage's cells, decoded from the page when the stage is first shown.

function unpack({ type, base64 }, rows) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const values = new window[type](bytes.buffer);
  return values.length === rows ? values : new window[type](rows).fill(values[0]);
}

function decoded(stage) {
  if (stage.byName) return stage;
  const doubts = stage.layers.flatMap((layer) => layer.doubts);
  for (const holder of [...stage.parameters, ...stage.results, ...stage.layers, ...doubts]) {
    for (const [key, value] of Object.entries(holder)) {
      if (value?.base64) holder[key] = unpack(value, stage.rows);
    }
  }
  stage.byName = new Map(stage.parameters.map((each) => [each.name, each]));
  for (const control of stage.controls) {
    const { label, codes, texts } = stage.byName.get(control.name);
    Object.assign(control, { label, codes, lacking: texts.length });
  }
  return stage;
}

// A parameter's or a result's exact value in a row, or undefined if the row has none.
function textIn(column, row) {
  if (column.texts) return column.texts[column.codes[row]];
  const value = column.values[row];
  if (Number.isNaN(value)) return undefined;
  return value && Math.abs(value) < 1e-3 ? value.toExponential() : String(value);
}

function keyIn(layer, row) {
  return layer.keys[layer.keyCodes[row]];
}

function commandFor(stage, row) {
  const text = (name) => textIn(stage.byName.get(name), row);
  const { start, axes, objects } = stage.commands.find(
    ({ settings, axes }) =>
      Object.entries(settings).every(([name, value]) => text(name) === value) &&
      axes.every(([name]) => text(name) !== undefined),
  );
  const lacks = objects.map((name) => `${name} is a Python object: first move it to a module, and name it as module:attribute.`);
  return { line: [start, ...axes.map(([name, word]) => word + text(name))].join(" "), note: lacks.join(" ") };
}
