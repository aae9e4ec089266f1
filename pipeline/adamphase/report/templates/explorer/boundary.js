// The line between cells on opposite sides, as an SVG path in the axes' positions. It stops at a
// cell that is undecided or has no result.

function boundaryPath(slice, layer, { fine, results }) {
  const sides = new Int8Array(slice.grid.length);
  for (let at = 0; at < sides.length; at++) {
    if (slice.grid[at] !== NO_ROW) sides[at] = layer.sides[slice.grid[at]];
  }
  const isFine = [slice.x, slice.y].every((side) => !side.control.isNames && side.codes.length >= fine);
  const signed = layer.ascent && results.find(({ name }) => name === layer.column).values;
  return (isFine ? interpolated(slice, sides, signed) : sharedEdges(slice, sides)).join("");
}

function sharedEdges({ x, y, width, height }, sides) {
  const segments = [];
  for (let j = 0, at = 0; j < height; j++) {
    for (let i = 0; i < width; i++, at++) {
      const toCorner = () => `L${x.edges[i + 1]},${y.edges[j + 1]}`;
      if (i + 1 < width && sides[at] * sides[at + 1] < 0) {
        segments.push(`M${x.edges[i + 1]},${y.edges[j]}${toCorner()}`);
      }
      if (j + 1 < height && sides[at] * sides[at + width] < 0) {
        segments.push(`M${x.edges[i]},${y.edges[j + 1]}${toCorner()}`);
      }
    }
  }
  return segments;
}

// Marching squares. A signed quantity puts the line at its zero, and any other halfway.
function interpolated({ x, y, width, height, grid }, sides, signed) {
  const size = (at) => (signed && Math.min(Math.abs(signed[grid[at]]), 1e150)) || 1e-150;
  const crossing = (from, to) => {
    const share = size(from) / (size(from) + size(to));
    const between = ({ centres }, a, b) => centres[a] + share * (centres[b] - centres[a]);
    const [across, up] = [(at) => at % width, (at) => Math.floor(at / width)];
    return `${between(x, across(from), across(to))},${between(y, up(from), up(to))}`;
  };
  const segments = [];
  for (let j = 0; j + 1 < height; j++) {
    for (let at = j * width; at + 1 < (j + 1) * width; at++) {
      const sum = sides[at] + sides[at + 1] + sides[at + width] + sides[at + width + 1];
      if (Math.abs(sum) === 4 || !sides[at]) continue;
      const corners = [at, at + 1, at + width + 1, at + width];
      if (corners.some((corner) => !sides[corner])) continue;
      const points = corners.flatMap((corner, n) => {
        const next = corners[(n + 1) % 4];
        return sides[corner] === sides[next] ? [] : [crossing(corner, next)];
      });
      for (let n = 0; n < points.length; n += 2) segments.push(`M${points[n]}L${points[n + 1]}`);
    }
  }
  return segments;
}
