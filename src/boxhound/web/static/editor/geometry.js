// Boxes and points, in the image's pixels.

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export const area = (box) => (box.x2 - box.x1) * (box.y2 - box.y1);

export const holds = (box, { x, y }, margin = 0) =>
  x >= box.x1 - margin && x <= box.x2 + margin && y >= box.y1 - margin && y <= box.y2 + margin;

export function around(points) {
  const [xs, ys] = [points.map(({ x }) => x), points.map(({ y }) => y)];
  return { x1: Math.min(...xs), y1: Math.min(...ys), x2: Math.max(...xs), y2: Math.max(...ys) };
}

export function moved(box, dx, dy, image) {
  const x = clamp(dx, -box.x1, image.width - box.x2);
  const y = clamp(dy, -box.y1, image.height - box.y2);
  return { x1: box.x1 + x, y1: box.y1 + y, x2: box.x2 + x, y2: box.y2 + y };
}

/** The box with these `edges` shifted. Dragging one past its opposite flips the box. */
export function resized(box, edges, dx, dy, image) {
  const to = { ...box };
  for (const edge of edges) {
    to[edge] = edge[0] === "x" ? clamp(box[edge] + dx, 0, image.width) : clamp(box[edge] + dy, 0, image.height);
  }
  return around([
    { x: to.x1, y: to.y1 },
    { x: to.x2, y: to.y2 },
  ]);
}

/** The edges within `reach` of a point: one for a side, two for a corner. A small box keeps a middle to move it by. */
export function edgesAt(box, point, reach) {
  if (!holds(box, point, reach)) return [];
  return ["x", "y"].flatMap((axis) => {
    const [low, high] = [box[`${axis}1`], box[`${axis}2`]];
    const inside = Math.min(reach, (high - low) / 4);
    return point[axis] <= low + inside ? `${axis}1` : point[axis] >= high - inside ? `${axis}2` : [];
  });
}

/** The windows over a point, likeliest first. People click near the middle of what they mean. */
export function windowsAt(windows, point) {
  const fit = (box) => {
    const x = (2 * point.x - box.x1 - box.x2) / (box.x2 - box.x1);
    const y = (2 * point.y - box.y1 - box.y2) / (box.y2 - box.y1);
    return Math.log(box.score) - 2.5 * (x * x + y * y) - 0.25 * Math.log(area(box));
  };
  return windows.filter((box) => holds(box, point)).sort((a, b) => fit(b) - fit(a));
}
