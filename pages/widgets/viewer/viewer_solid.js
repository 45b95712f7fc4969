// The tumour in the brain, in three dimensions: lit surface points, drawn far to near with no GPU.

const SOLID_SIDE = 300;

// Position in mm from the middle, and outward normal, of each voxel on the surface of `inside`.
function surfacePoints({ shape, strides, spacing }, inside) {
  const points = [], [deep, tall, wide] = shape;
  const filled = (z, y, x) => (z >= 0 && y >= 0 && x >= 0 && z < deep && y < tall && x < wide && inside[z * strides[0] + y * strides[1] + x] ? 1 : 0);
  const [slice, row] = strides;
  for (let z = 0, at = 0; z < deep; z++) for (let y = 0; y < tall; y++) for (let x = 0; x < wide; x++, at++) {
    if (!inside[at] || (inside[at - 1] && inside[at + 1] && inside[at - row] && inside[at + row] && inside[at - slice] && inside[at + slice])) continue;
    let up = 0, forward = 0, right = 0;
    for (let a = -2; a <= 2; a++) for (let b = -2; b <= 2; b++) for (let c = -2; c <= 2; c++) {
      if ((a + b + c) & 1 && !filled(z + a, y + b, x + c)) { up += a; forward += b; right += c; }
    }
    const normal = [up / spacing[0], forward / spacing[1], right / spacing[2]], length = Math.hypot(...normal) || 1;
    points.push((z - deep / 2) * spacing[0], (y - tall / 2) * spacing[1], (x - wide / 2) * spacing[2], normal[0] / length, normal[1] / length, normal[2] / length);
  }
  return Float32Array.from(points);
}

// From the outside in. Each is drawn over those within it.
function solidLayers(scan, pane) {
  const grey = scan.sequences[0].voxels, labels = pane.voxels, [core, oedema, enhancing] = scan.tissues.map(({ colour }) => colour);
  const only = (label) => {
    const inside = new Uint8Array(labels.length);
    for (let at = 0; at < labels.length; at++) if (labels[at] === label) inside[at] = 1;
    return inside;
  };
  const layers = pane.regions.length === 1
    ? [[labels, scan.colours.oneRegion, 1]]
    : [[labels, oedema, 0.55], [only(1), core, 1], [only(3), enhancing, 1]];
  return [[grey, "#c9d4e0", 0], ...layers].map(([inside, colour, opacity]) => ({ points: surfacePoints(scan, inside), colour: pixelColour(colour, 1), opacity }));
}

function drawSolid(context, scratch, scan, pane, [turn, tilt], ratio) {
  pane.layers ??= solidLayers(scan, pane);
  const [sinTurn, cosTurn, sinTilt, cosTilt] = [Math.sin(turn), Math.cos(turn), Math.sin(tilt), Math.cos(tilt)];
  // Screen x, screen y and nearness. Unturned, the patient faces the viewer.
  const project = (up, forward, right, into) => {
    const near = forward * cosTurn - right * sinTurn;
    into[0] = -right * cosTurn - forward * sinTurn;
    into[1] = near * sinTilt - up * cosTilt;
    into[2] = near * cosTilt + up * sinTilt;
    return into;
  };
  const extent = scan.shape.map((size, axis) => size * scan.spacing[axis]), perMm = (0.9 * SOLID_SIDE) / Math.max(...extent);
  const dot = Math.ceil(1.5 * perMm * Math.max(...scan.spacing)), size = SOLID_SIDE ** 2, place = [0, 0, 0], normal = [0, 0, 0];
  const image = new ImageData(SOLID_SIDE, SOLID_SIDE), solidDepths = new Float32Array(size).fill(-Infinity);
  new Uint32Array(image.data.buffer).fill(0xff000000);
  for (const { points, colour, opacity } of pane.layers.toReversed()) {
    const depths = opacity === 1 ? solidDepths : new Float32Array(size).fill(-Infinity), facing = new Float32Array(size);
    for (let at = 0; at < points.length; at += 6) {
      project(points[at], points[at + 1], points[at + 2], place);
      project(points[at + 3], points[at + 4], points[at + 5], normal);
      const left = Math.round(SOLID_SIDE / 2 + place[0] * perMm - dot / 2), top = Math.round(SOLID_SIDE / 2 + place[1] * perMm - dot / 2);
      for (let y = Math.max(top, 0); y < Math.min(top + dot, SOLID_SIDE); y++) for (let x = Math.max(left, 0); x < Math.min(left + dot, SOLID_SIDE); x++) {
        const pixel = y * SOLID_SIDE + x;
        if (place[2] > depths[pixel]) { depths[pixel] = place[2]; facing[pixel] = Math.max(normal[2], 0.01); }
      }
    }
    facing.forEach((light, pixel) => {
      if (!light) return;
      // The brain is glass: clear where it faces the viewer, and bright at its edges.
      const cover = opacity ? opacity * (opacity < 1 && solidDepths[pixel] > -Infinity ? 0.6 : 1) : 0.1 + 0.55 * (1 - light) ** 2;
      for (let part = 0; part < 3; part++) {
        const lit = ((colour >> (8 * part)) & 255) * (opacity ? 0.35 + 0.75 * light : 1);
        image.data[4 * pixel + part] += cover * (lit - image.data[4 * pixel + part]);
      }
    });
  }
  resize(scratch, SOLID_SIDE, SOLID_SIDE).putImageData(image, 0, 0);
  const { width, height } = context.canvas, side = Math.min(width, height);
  context.fillStyle = "#000";
  context.fillRect(0, 0, width, height);
  context.drawImage(scratch, (width - side) / 2, (height - side) / 2, side, side);
  for (const [letter, ...direction] of [["S", 1, 0, 0], ["A", 0, 1, 0], ["P", 0, -1, 0], ["R", 0, 0, 1], ["L", 0, 0, -1]]) {
    const [x, y] = project(...direction, place), length = Math.hypot(x, y);
    if (length > 0.6) label(context, letter, width / 2 + (x / length) * (side / 2 - 9 * ratio), height / 2 + (y / length) * (side / 2 - 9 * ratio), ratio);
  }
}
