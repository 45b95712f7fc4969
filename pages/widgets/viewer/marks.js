// Lines and letters on a slice. `scale` is the size of their lettering, in device pixels for each pixel.

const EDGE_MARGIN = 10;

// Where this slice cuts the midline, which gives a point's third index from its first two.
function drawMidline(context, { scan, view }, box, scale) {
  if (box.plane === PLANES.sagittal) return;
  const [perZ, perY, offset] = scan.marks.midline;
  const { down } = box.plane;
  const ends = [0, scan.shape[down] - 1].map((end) => {
    const [z, y] = view.cursor.with(down, end);
    return box.toCanvas([z, y, perZ * z + perY * y + offset]);
  });
  drawLine(context, ends, { colour: "#fff", width: 0.6 * scale, dashes: [4 * scale, 4 * scale] });
}

// Those that lie in this slice, each with its length beyond its upper end.
function drawDiameters(context, lines, cursor, box, scale) {
  if (box.plane !== PLANES.axial) return;
  const { width, height } = context.canvas;
  for (const { ends, text, slice } of lines) {
    if (slice !== cursor[0]) continue;
    const points = ends.map((end) => box.toCanvas(end)).sort((first, second) => first[1] - second[1]);
    drawLine(context, points, { colour: "#000", width: 2.6 * scale });
    drawLine(context, points, { colour: "#fff", width: 1.2 * scale });
    const [[x, y], [lowerX, lowerY]] = points;
    const isOutOfView = Math.max(x, lowerX) < 0 || Math.min(x, lowerX) > width || lowerY < 0 || y > height;
    if (isOutOfView) continue;
    const beyond = (16 * scale) / Math.hypot(x - lowerX, y - lowerY);
    const textX = x + 1.5 * beyond * (x - lowerX);
    const textY = y + 0.6 * beyond * (y - lowerY);
    drawText(context, text, textX, textY, scale, 1.7 * EDGE_MARGIN * scale); // clear of the letters
  }
}

function drawCrosshair(context, cursor, box, scale) {
  const { width, height } = context.canvas;
  const margin = 2 * EDGE_MARGIN * scale; // clear of the letters
  const gap = 5 * scale;
  const [x, y] = box.toCanvas(cursor).map(Math.round);
  context.save();
  context.beginPath();
  context.rect(margin, margin, width - 2 * margin, height - 2 * margin);
  context.clip();
  context.fillStyle = "#ffffffa0";
  for (const side of [-1, 1]) {
    context.fillRect(x + side * gap, y, side * width, scale);
    context.fillRect(x, y + side * gap, scale, side * height);
  }
  context.restore();
}

// The letters of the four sides, the scale bar, and any note.
function drawLegends(context, { scan, view }, box, scale, note) {
  const { width, height } = context.canvas;
  const margin = EDGE_MARGIN * scale;
  const [left, right, top, bottom] = box.plane.letters;
  drawText(context, left, margin, height / 2, scale);
  drawText(context, right, width - margin, height / 2, scale);
  drawText(context, top, width / 2, margin, scale);
  drawText(context, bottom, width / 2, height - margin, scale);
  if (note) drawText(context, note, width / 2, 3 * margin, scale);

  const barMm = view.zoom > 3 ? 5 : 20;
  context.fillRect(width - margin, height - margin, -barMm * box.perMm, scale);
  context.textAlign = "right";
  context.fillText(`${barMm} mm`, width - margin, height - 2 * margin);
  if (scan.synthetic) context.fillText("Synthetic", width - margin, margin);
}
