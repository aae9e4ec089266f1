// A map: the quantity in colour over two axes, with its boundary.

function mapOf(stage, layer, slice, zoom) {
  const x = parameterAxis(stage, slice.x, zoom?.[0]);
  const y = parameterAxis(stage, slice.y, zoom?.[1]);
  const frame = frameOf(x, y, layer.bar ? widest(layer.bar.ticks) + 38 : 16);
  const { layout } = frame;
  layout.xaxis.mirror = layout.yaxis.mirror = true;
  layout.images = [{
    source: painted(layer, slice, frame), xref: "x", yref: "y", sizing: "stretch", layer: "below",
    x: x.range[0], y: y.range[1], sizex: x.range[1] - x.range[0], sizey: y.range[1] - y.range[0],
  }];
  if (layer.bar) frame.traces.push(colourBar(layer.bar, frame.area));
  frame.legend.push(...keysOf(layer, slice.rows));
  if (slice.grid.includes(NO_ROW)) frame.legend.push({ label: NOT_IN_GRID, colour: "#fff", look: "fill" });
  layout.shapes.push(...separators(slice, stage.fine));
  const path = boundaryPath(slice, layer, stage);
  if (path) {
    layout.shapes.push({ type: "path", path, name: "boundary", line: { color: INK, width: 2 } });
    frame.legend.push({ label: layer.boundary, look: "line" });
  }
  markDoubts(frame, layer, slice, (at) => slice.y.centres[Math.floor(at / slice.width)]);
  markCommonSettings(frame, [slice.x, slice.y]);
  return frame;
}

// Faint lines between the cells of a coarse grid, so that equal ones can be told apart.
function separators({ x, y }, fine) {
  if (Math.max(x.codes.length, y.codes.length) >= fine) return [];
  const upright = x.edges.map((edge) => `M${edge},${y.edges[0]}L${edge},${y.edges.at(-1)}`);
  const level = y.edges.map((edge) => `M${x.edges[0]},${edge}L${x.edges.at(-1)},${edge}`);
  return [{ type: "path", path: [...upright, ...level].join(""), line: { color: "#ffffff80", width: 1 } }];
}

// A colour as a canvas holds it.
function pixelOf(hex) {
  const channels = [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
  return new Uint32Array(Uint8Array.of(...channels, 255).buffer)[0];
}

// The cells as an image of the view. Plotly's heat map would take a call for each cell of an
// uneven grid; this takes the same short time for any number of cells.
function painted(layer, slice, { area, ranges }) {
  const [width, height] = [area.width, area.height].map((pixels) => Math.max(1, Math.round(pixels)));
  const indices = (side, [from, to], count) =>
    Int32Array.from({ length: count }, (_, at) => indexAt(side, from + ((at + 0.5) / count) * (to - from)));
  const columns = indices(slice.x, ranges[0], width);
  const lines = indices(slice.y, ranges[1].toReversed(), height);
  const [shaded, hatched, white, grey] = [0, 1, pixelOf("#ffffff"), pixelOf(GREY)];
  const fills = Uint32Array.from(layer.keys, (key) => (key.isShaded ? shaded : key.colour ? pixelOf(key.colour) : hatched));
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer).fill(white);
  const { keyCodes, shades } = layer;
  for (let down = 0; down < height; down++) {
    for (let across = 0; lines[down] >= 0 && across < width; across++) {
      const row = columns[across] < 0 ? NO_ROW : slice.grid[lines[down] * slice.width + columns[across]];
      if (row === NO_ROW) continue;
      const fill = fills[keyCodes[row]];
      const hatch = (across + down) % 7 ? white : grey;
      pixels[down * width + across] = fill === shaded ? shades[row] : fill === hatched ? hatch : fill;
    }
  }
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d", { willReadFrequently: true }).putImageData(image, 0, 0);
  return canvas.toDataURL();
}

function colourBar({ colours, ticks }, area) {
  const colorscale = colours.map((colour, at) => [at / (colours.length - 1), colour]);
  const colorbar = {
    ...tickOptions(spaced(ticks, [0, 1], area.height, 14)),
    x: 1, xpad: 10, ypad: 0, thickness: 13, ticks: "outside", ticklen: 3, outlinewidth: 0.5,
  };
  const marker = { color: [0], cmin: 0, cmax: 1, colorscale, colorbar };
  return { x: [null], y: [null], mode: "markers", marker };
}
