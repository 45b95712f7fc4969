// The tumour in the brain, in three dimensions: lit surface points, drawn from the inside out with no GPU.

const SOLID_SIDE = 300;
const BRAIN_COLOUR = "#c9d4e0";
const CORE_LABEL = 1;
const ENHANCING_LABEL = 3;
const DIRECTIONS = { S: [1, 0, 0], A: [0, 1, 0], P: [0, -1, 0], R: [0, 0, 1], L: [0, 0, -1] };

// Six numbers for each voxel on the surface of `inside`: its position in mm from the middle, and its normal.
function surfacePoints(scan, inside) {
  const { shape, spacing } = scan;
  const [slice, row] = scan.strides;
  const points = [];
  let index = 0;
  for (let z = 0; z < shape[0]; z++) {
    for (let y = 0; y < shape[1]; y++) {
      for (let x = 0; x < shape[2]; x++, index++) {
        if (!inside[index]) continue;
        const isEnclosed = inside[index - 1] && inside[index + 1] && inside[index - row] && inside[index + row]
          && inside[index - slice] && inside[index + slice];
        if (isEnclosed) continue;
        points.push((z - shape[0] / 2) * spacing[0], (y - shape[1] / 2) * spacing[1], (x - shape[2] / 2) * spacing[2]);
        points.push(...outwardNormal(scan, inside, z, y, x));
      }
    }
  }
  return Float32Array.from(points);
}

// Towards the empty voxels nearby. Every other one of them is enough.
function outwardNormal({ shape, strides, spacing }, inside, z, y, x) {
  const isFilled = (k, j, i) => k >= 0 && j >= 0 && i >= 0 && k < shape[0] && j < shape[1] && i < shape[2]
    && inside[k * strides[0] + j * strides[1] + i];
  let up = 0;
  let forward = 0;
  let right = 0;
  for (let dz = -2; dz <= 2; dz++) {
    for (let dy = -2; dy <= 2; dy++) {
      for (let dx = -2; dx <= 2; dx++) {
        if ((dz + dy + dx) % 2 === 0 || isFilled(z + dz, y + dy, x + dx)) continue;
        up += dz;
        forward += dy;
        right += dx;
      }
    }
  }
  const normal = [up / spacing[0], forward / spacing[1], right / spacing[2]];
  const length = Math.hypot(...normal) || 1;
  return normal.map((part) => part / length);
}

// From the inside out. Each is drawn over those before it.
function solidLayers(scan, pane) {
  const labels = pane.voxels;
  const layer = (material, inside, colour) => ({ material, points: surfacePoints(scan, inside), channels: channelsOf(colour) });
  const only = (label) => {
    const inside = new Uint8Array(labels.length);
    for (let index = 0; index < labels.length; index++) {
      if (labels[index] === label) inside[index] = 1;
    }
    return inside;
  };
  const brain = layer("glass", scan.sequences[0].voxels, BRAIN_COLOUR);
  if (pane.regions.length === 1) return [layer("opaque", labels, scan.colours.oneRegion), brain];
  const [core, oedema, enhancing] = scan.tissues;
  return [
    layer("opaque", only(ENHANCING_LABEL), enhancing.colour),
    layer("opaque", only(CORE_LABEL), core.colour),
    layer("translucent", labels, oedema.colour),
    brain,
  ];
}

// A function that writes screen x, screen y and nearness into an array. Unturned, the patient faces the viewer.
function projection(turn, tilt) {
  const sinTurn = Math.sin(turn);
  const cosTurn = Math.cos(turn);
  const sinTilt = Math.sin(tilt);
  const cosTilt = Math.cos(tilt);
  return (up, forward, right, into) => {
    const near = forward * cosTurn - right * sinTurn;
    into[0] = -right * cosTurn - forward * sinTurn;
    into[1] = near * sinTilt - up * cosTilt;
    into[2] = near * cosTilt + up * sinTilt;
    return into;
  };
}

function emptyDepths() {
  return new Float32Array(SOLID_SIDE ** 2).fill(-Infinity);
}

// For each pixel, how squarely its nearest point faces the viewer; 0 where there is none nearer than `depths`.
function lightOf(points, project, depths, { shape, spacing }) {
  const perMm = (0.9 * SOLID_SIDE) / Math.max(...shape.map((size, axis) => size * spacing[axis]));
  const dot = Math.ceil(1.5 * perMm * Math.max(...spacing));
  const light = new Float32Array(depths.length);
  const position = [0, 0, 0];
  const normal = [0, 0, 0];
  for (let start = 0; start < points.length; start += 6) {
    project(points[start], points[start + 1], points[start + 2], position);
    project(points[start + 3], points[start + 4], points[start + 5], normal);
    const left = Math.round(SOLID_SIDE / 2 + position[0] * perMm - dot / 2);
    const top = Math.round(SOLID_SIDE / 2 + position[1] * perMm - dot / 2);
    for (let y = Math.max(top, 0); y < Math.min(top + dot, SOLID_SIDE); y++) {
      for (let x = Math.max(left, 0); x < Math.min(left + dot, SOLID_SIDE); x++) {
        const pixel = y * SOLID_SIDE + x;
        if (position[2] <= depths[pixel]) continue;
        depths[pixel] = position[2];
        light[pixel] = Math.max(normal[2], 0.01);
      }
    }
  }
  return light;
}

function coverOf(material, light, isOverOpaque) {
  if (material === "opaque") return 1;
  if (material === "translucent") return isOverOpaque ? 0.33 : 0.55;
  return 0.1 + 0.55 * (1 - light) ** 2; // glass is clear where it faces the viewer, and bright at its edges
}

function solidImage(scan, layers, project) {
  const image = new ImageData(SOLID_SIDE, SOLID_SIDE);
  new Uint32Array(image.data.buffer).fill(OPAQUE_BLACK);
  const opaqueDepths = emptyDepths();
  for (const { material, points, channels } of layers) {
    const depths = material === "opaque" ? opaqueDepths : emptyDepths();
    lightOf(points, project, depths, scan).forEach((light, pixel) => {
      if (!light) return;
      const cover = coverOf(material, light, opaqueDepths[pixel] > -Infinity);
      const brightness = material === "glass" ? 1 : 0.35 + 0.75 * light;
      for (let channel = 0; channel < 3; channel++) {
        const index = 4 * pixel + channel;
        image.data[index] += cover * (channels[channel] * brightness - image.data[index]);
      }
    });
  }
  return image;
}

function drawSolid(context, { scan, view, scratch }, pane, scale) {
  const { width, height } = context.canvas;
  const appearance = `${width} ${height} ${view.turn} ${view.tilt}`;
  if (pane.drawnAs === appearance) return;
  pane.drawnAs = appearance;
  pane.layers ??= solidLayers(scan, pane);

  const project = projection(view.turn, view.tilt);
  sizedContext(scratch, SOLID_SIDE, SOLID_SIDE).putImageData(solidImage(scan, pane.layers, project), 0, 0);
  const side = Math.min(width, height);
  context.fillStyle = "#000";
  context.fillRect(0, 0, width, height);
  context.drawImage(scratch, (width - side) / 2, (height - side) / 2, side, side);

  const radius = side / 2 - 9 * scale;
  for (const [letter, direction] of Object.entries(DIRECTIONS)) {
    const [x, y] = project(...direction, [0, 0, 0]);
    const length = Math.hypot(x, y);
    if (length > 0.6) drawText(context, letter, width / 2 + (x / length) * radius, height / 2 + (y / length) * radius, scale);
  }
}
