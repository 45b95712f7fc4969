// What lies over the scan in each pane: labels, differences, a heat map or supervoxels' borders.
// An overlay has a `kind`, a `slice`, a `legend`, and perhaps a `note`.

const AGREED = 1;
const MISSED = 2;
const EXTRA = 3;
const DEFAULT_OPACITY = 0.45;

// One for each pane, or none at all.
function overlaysOf(viewer) {
  if (viewer.view.overlay === "none") return [];
  if (viewer.view.overlay === "difference") return differenceOverlays(viewer);
  return viewer.scan.panes.map((pane) => ownOverlay(viewer, pane));
}

function ownOverlay(viewer, pane) {
  const { scan, view } = viewer;
  if (view.overlay === "borders" && pane.borders) {
    const legend = [{ title: "Supervoxel borders", colour: scan.colours.borders }];
    return { kind: "borders", slice: viewer.slice(pane.borders), legend };
  }
  const map = pane.maps.find(({ title }) => title === view.overlay);
  if (map) {
    const legend = [{ title: `${map.title}, from 0 to 1`, colour: `linear-gradient(90deg, ${scan.colours.heat})` }];
    return { kind: "heat", slice: viewer.slice(map), legend };
  }
  const slice = viewer.slice(pane);
  if (pane.legend.length) return { kind: "labels", slice, legend: pane.legend };
  if (pane.regions.length === 0) return { kind: "labels", slice, legend: [] };
  if (pane.regions.length > 1) return { kind: "labels", slice, legend: scan.tissues };

  let { title } = scan.regions[pane.regions[0]];
  if (scan.mode !== "present") title += ` (${pane.title})`;
  slice.values = slice.values.map((label) => Math.min(label, 1));
  return { kind: "labels", slice, legend: [{ title, colour: scan.colours.oneRegion }] };
}

// Each mask against the reference or, with none, against the other models.
function differenceOverlays(viewer) {
  const { scan, view, reference } = viewer;
  const region = scan.regions[view.region];
  const inRegion = [0, 1, 2, 3].map((label) => region.labels.includes(label));
  const assesses = (pane) => pane.regions.includes(view.region);
  const slices = new Map(scan.panes.map((pane) => [pane, viewer.slice(pane)]));
  const judges = reference ? [reference] : viewer.models.filter(assesses);

  const votes = new Uint8Array(slices.get(scan.panes[0]).values.length);
  for (const judge of judges) {
    const labels = slices.get(judge).values;
    for (let index = 0; index < votes.length; index++) {
      if (inRegion[labels[index]]) votes[index]++;
    }
  }
  const verdict = (label, index) => {
    if (inRegion[label]) return votes[index] === judges.length ? AGREED : EXTRA;
    return votes[index] ? MISSED : 0;
  };

  const titles = reference
    ? [`${region.title}: agrees with the reference`, "Missed by the model", "Extra in the model"]
    : [`${region.title}: all models agree`, "Only in other models", "In this model, but not in all"];
  // Errors are thin, so they are drawn stronger than what agrees.
  const legend = [
    { title: titles[0], colour: scan.colours.agreed, strength: 0.6 },
    { title: titles[1], colour: scan.colours.missed, strength: 2 },
    { title: titles[2], colour: scan.colours.extra, strength: 2 },
  ];
  return scan.panes.map((pane) => {
    const slice = slices.get(pane);
    if (assesses(pane)) return { kind: "labels", slice: { ...slice, values: slice.values.map(verdict) }, legend };
    slice.values.fill(0);
    return { kind: "labels", slice, legend: [], note: `${region.title}: not assessable` };
  });
}

function drawOverlay(context, { scan, view, scratch }, { kind, slice, legend }, box) {
  context.save();
  if (kind === "borders") {
    context.fillStyle = scan.colours.borders;
    context.globalAlpha = Math.min(1.5 * view.opacity, 1);
    drawBorders(context, slice, box);
  } else if (kind === "heat") {
    drawSlice(context, scratch, slice, box, heatColours(scan.colours.heat, view.opacity));
  } else if (view.style === "fill") {
    const colours = legend.map(({ colour, strength = 1 }) => pixelColour(channelsOf(colour), view.opacity * strength));
    context.imageSmoothingEnabled = false;
    drawSlice(context, scratch, slice, box, [0, ...colours]);
  } else {
    context.globalAlpha = Math.min(view.opacity / DEFAULT_OPACITY, 1);
    drawOutlines(context, slice, box, legend);
  }
  context.restore();
}

// The borders of each label. One between two labels takes the colour of the higher.
// Rectangles on whole pixels draw twice as fast as a stroked path.
function drawOutlines(context, { values, width, height }, box, legend) {
  const ratio = window.devicePixelRatio;
  const thickness = Math.round(box.perMm > 2 * ratio ? 2 * ratio : ratio);
  const left = (x) => Math.round(box.left + (x * box.width) / width - thickness / 2);
  const top = (y) => Math.round(box.top + (y * box.height) / height - thickness / 2);
  const edgesByLabel = legend.map(() => []);
  for (let y = 0; y <= height; y++) {
    let before = 0;
    for (let x = 0; x <= width; x++) {
      const here = x < width && y < height ? values[y * width + x] : 0;
      const above = x < width && y > 0 ? values[(y - 1) * width + x] : 0;
      if (here !== before) edgesByLabel[Math.max(here, before) - 1].push([left(x), top(y), thickness, top(y + 1) - top(y)]);
      if (here !== above) edgesByLabel[Math.max(here, above) - 1].push([left(x), top(y), left(x + 1) - left(x), thickness]);
      before = here;
    }
  }
  edgesByLabel.forEach((edges, index) => {
    context.fillStyle = legend[index].colour;
    for (const [x, y, across, down] of edges) context.fillRect(x, y, across, down);
  });
}

// From a slice of bits, one for each axis. Axes run backwards, so a voxel's next is above or to its left.
function drawBorders(context, { values, width, height }, box) {
  const { down, across } = box.plane;
  const voxelWidth = box.width / width;
  const voxelHeight = box.height / height;
  const firstX = Math.max(Math.floor(-box.left / voxelWidth), 0);
  const firstY = Math.max(Math.floor(-box.top / voxelHeight), 0);
  const endX = Math.min(Math.ceil((context.canvas.width - box.left) / voxelWidth), width);
  const endY = Math.min(Math.ceil((context.canvas.height - box.top) / voxelHeight), height);
  for (let y = firstY; y < endY; y++) {
    const top = Math.round(box.top + y * voxelHeight);
    for (let x = firstX; x < endX; x++) {
      const bits = values[y * width + x];
      const left = Math.round(box.left + x * voxelWidth);
      if (bits & (1 << across)) context.fillRect(left, top, 1, Math.ceil(voxelHeight));
      if (bits & (1 << down)) context.fillRect(left, top, Math.ceil(voxelWidth), 1);
    }
  }
}
