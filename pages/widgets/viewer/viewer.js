// Linked panes on 2-D canvases. The payload's layout is in engine/reporting/viewer_payload.py.

// Axes 0, 1 and 2 run towards superior, anterior and right. On screen every axis runs backwards,
// which puts superior and anterior at the top, and the patient's left on the right.
const PLANES = {
  axial: { title: "Axial", through: 0, down: 1, across: 2, letters: "RLAP" },
  coronal: { title: "Coronal", through: 1, down: 0, across: 2, letters: "RLSI" },
  sagittal: { title: "Sagittal", through: 2, down: 0, across: 1, letters: "APSI" },
};
const AGREED = 1, MISSED = 2, EXTRA = 3;
const DEFAULT_OPACITY = 0.45;
const BORDERS_ZOOM = 2.2;
const WHEEL_STEP_PIXELS = 40;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function element(tag, properties = {}, colour = null) {
  const node = Object.assign(document.createElement(tag), properties);
  if (colour) node.style.setProperty("--colour", colour);
  return node;
}

async function unpackBlocks(bytes) {
  let at = 4 + new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true);
  const header = JSON.parse(new TextDecoder().decode(bytes.subarray(4, at)));
  return [header, await Promise.all(header.lengths.map(async (length) => {
    const packed = new Blob([bytes.subarray(at, (at += length))]).stream();
    return new Uint8Array(await new Response(packed.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer());
  }))];
}

async function unpack(bytes) {
  const [scan, volumes] = await unpackBlocks(bytes);
  [...scan.sequences, ...scan.panes, ...scan.panes.flatMap(({ maps }) => maps), ...scan.panes.flatMap(({ borders }) => borders ?? [])].forEach((owner, index) => (owner.voxels = volumes[index]));
  scan.strides = [scan.shape[1] * scan.shape[2], scan.shape[2], 1];
  return scan;
}

// One slice of a volume, as it lies on the screen.
function cut(scan, voxels, { through, down, across }, cursor) {
  const { shape, strides } = scan;
  const slice = new Uint8Array(shape[down] * shape[across]);
  for (let row = shape[down] - 1, at = 0; row >= 0; row--) {
    const start = cursor[through] * strides[through] + row * strides[down];
    for (let column = shape[across] - 1; column >= 0; column--) slice[at++] = voxels[start + column * strides[across]];
  }
  return slice;
}

// Put a slice on a canvas of its own size, through a table of 32-bit colours.
function paint(canvas, slice, width, colours) {
  const image = new ImageData(width, slice.length / width);
  const pixels = new Uint32Array(image.data.buffer);
  for (let at = 0; at < slice.length; at++) pixels[at] = colours[slice[at]];
  resize(canvas, image.width, image.height).putImageData(image, 0, 0);
  return canvas;
}

function resize(canvas, width, height) {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  return canvas.getContext("2d");
}

// Text that is readable over bright tissue too.
function label(context, text, x, y, ratio) {
  Object.assign(context, { font: `${12 * ratio}px sans-serif`, textAlign: "center", textBaseline: "middle", fillStyle: "#dde3ea" });
  Object.assign(context, { strokeStyle: "#000", lineWidth: 3 * ratio, lineJoin: "round" });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

function pixelColour(hex, alpha) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
  return (Math.round(255 * alpha) << 24) | (blue << 16) | (green << 8) | red;
}

// 256 colours along the stops, the low ones faint so that the scan shows through.
function heatColours(stops, opacity) {
  const mix = (low, high, share, shift) => Math.round(((low >> shift) & 255) * (1 - share) + ((high >> shift) & 255) * share) << shift;
  return Uint32Array.from({ length: 256 }, (_, level) => {
    const along = (level / 256) * (stops.length - 1), [low, high] = [0, 1].map((next) => pixelColour(stops[Math.floor(along) + next], 0));
    const alpha = Math.round(255 * Math.min(1.6 * opacity * Math.sqrt(level / 255), 1));
    return [0, 8, 16].reduce((colour, shift) => colour | mix(low, high, along % 1, shift), alpha << 24);
  });
}

// The borders of each class. One between two classes takes the colour of the later.
// Rectangles on whole pixels draw twice as fast as a stroked path.
function outline(context, slice, width, box, legend, thickness) {
  const height = slice.length / width, sides = legend.map(() => []);
  const left = (x) => Math.round(box.left + (x * box.width) / width - thickness / 2);
  const top = (y) => Math.round(box.top + (y * box.height) / height - thickness / 2);
  for (let y = 0; y <= height; y++) {
    for (let x = 0, before = 0; x <= width; x++) {
      const here = x < width && y < height ? slice[y * width + x] : 0;
      const above = x < width && y > 0 ? slice[(y - 1) * width + x] : 0;
      if (here !== before) sides[Math.max(here, before) - 1].push([left(x), top(y), thickness, top(y + 1) - top(y)]);
      if (here !== above) sides[Math.max(here, above) - 1].push([left(x), top(y), left(x + 1) - left(x), thickness]);
      before = here;
    }
  }
  sides.forEach((rectangles, index) => {
    context.fillStyle = legend[index].colour;
    for (const [x, y, across, down] of rectangles) context.fillRect(x, y, across, down);
  });
}

// Supervoxels' borders, from a slice of bits. Axes run backwards, so a voxel's next is above or to its left.
function drawBorders(context, bits, width, box, { down, across }) {
  const height = bits.length / width, [wide, tall] = [box.width / width, box.height / height];
  const within = (start, step, count, room) => [Math.max(Math.floor(-start / step), 0), Math.min(Math.ceil((room - start) / step), count)];
  const [firstX, lastX] = within(box.left, wide, width, context.canvas.width), [firstY, lastY] = within(box.top, tall, height, context.canvas.height);
  for (let y = firstY; y < lastY; y++) {
    for (let x = firstX; x < lastX; x++) {
      const here = bits[y * width + x], left = Math.round(box.left + x * wide), top = Math.round(box.top + y * tall);
      if (here & (1 << across)) context.fillRect(left, top, 1, Math.ceil(tall));
      if (here & (1 << down)) context.fillRect(left, top, Math.ceil(wide), 1);
    }
  }
}

class Viewer {
  constructor(form, send) {
    this.form = form;
    this.controls = form.elements;
    this.grid = form.querySelector(".panes");
    [this.voxelCanvas, this.backdrop] = [element("canvas"), element("canvas")];
    this.brush = new Brush(this, send);
    this.listenToControls();
    this.listenToPanes();
    new ResizeObserver(() => this.scan && this.draw()).observe(this.grid);
  }

  async show(bytes) {
    if (bytes === this.bytes) return;
    this.bytes = bytes;
    const scan = await unpack(bytes);
    if (bytes !== this.bytes) return; // a later payload has overtaken this one
    const sameCase = scan.identity === this.scan?.identity;
    const previous = this.scan;
    this.scan = scan;
    this.form.dataset.mode = scan.mode;
    if (!sameCase) this.brush.strokes = [];
    if (sameCase && previous.tumour) {
      this.moveTo(this.view.cursor.map((at, axis) => at + previous.firstSlice[axis] - scan.firstSlice[axis]));
    } else {
      this.reset();
    }
    this.build();
    this.form.ariaBusy = "false";
    this.draw();
  }

  reset() {
    const { sequences, tumour, shape } = this.scan;
    this.view = {
      plane: "axial", sequence: String(Math.max(sequences.findIndex(({ title }) => title === "T1ce"), 0)),
      overlay: "labels", region: "WT", style: "fill", opacity: DEFAULT_OPACITY, crosshair: false, zoom: 1, pan: [0, 0, 0],
      pen: "2", brush: 1.5, turn: [this.scan.marks?.onLeft ? 0.9 : -0.9, 0.35],
      cursor: [...(tumour ?? shape.map((size) => size >> 1))],
      windows: sequences.map(({ white }) => ({ window: white, level: white / 2 })),
    };
    if (!this.hasBorders) return;
    this.view.overlay = "borders";
    this.zoomTo(BORDERS_ZOOM);
  }

  build() {
    const { scan, view } = this;
    this.reference = scan.panes.find((pane) => pane.isReference);
    this.models = scan.panes.filter((pane) => pane.regions.length && !pane.isReference && !scan.marks);
    const comparable = this.models.length >= (this.reference ? 1 : 2);
    const regions = this.reference?.regions ?? Object.keys(scan.regions).filter((name) => this.models.some((pane) => pane.regions.includes(name)));
    const maps = [...new Set(scan.panes.flatMap((pane) => pane.maps.map(({ title }) => title)))];
    const choices = {
      plane: Object.entries(PLANES).map(([name, { title }]) => [name, title]),
      sequence: scan.sequences.map(({ title }, index) => [String(index), title]),
      overlay: [...(this.hasBorders ? [["borders", "Borders"]] : []), ...(this.reference || !this.hasBorders ? [["labels", "Labels"]] : []), ...(comparable ? [["difference", this.reference ? "Errors" : "Disagreement"]] : []), ...maps.map((title) => [title, title]), ["none", "Scan only"]],
      region: regions.map((name) => [name, name, scan.regions[name].title]),
      style: [["fill", "Fill"], ["outline", "Outline"]],
      pen: scan.mode === "correct" ? this.brush.pens.map(({ title, colour }, at) => [String(at), title, "", colour]) : [],
    };
    for (const [name, options] of Object.entries(choices)) {
      if (!options.some(([value]) => value === view[name])) view[name] = options[0]?.[0];
      this.form.querySelector(`[data-choice=${name}]`).replaceChildren(...options.map(([value, text, title = "", colour]) => {
        const label = element("label", { title }, colour);
        label.append(element("input", { type: "radio", name, value }), text);
        return label;
      }));
    }
    this.columns = scan.panes.length <= 4 ? scan.panes.length : Math.ceil(scan.panes.length / 2);
    this.grid.style.setProperty("--columns", this.columns);
    this.grid.style.setProperty("--tallest", { present: "calc(60vh - 205px)", correct: "calc(100vh - 510px)" }[scan.mode] ?? (scan.panes.length <= 4 ? "52vh" : "27vh"));
    this.grid.replaceChildren(...scan.panes.map((pane) => {
      const figure = element("figure", {}, pane.colour);
      pane.drawnAs = null;
      pane.canvas = element("canvas", { role: "img", ariaLabel: pane.title });
      figure.append(element("h2", { textContent: pane.title }), pane.canvas, element("figcaption", { textContent: pane.caption, title: pane.caption }));
      return figure;
    }));
    this.controls.jump.disabled = !scan.tumour;
  }

  get hasBorders() { return this.scan.panes.some(({ borders }) => borders); }
  get plane() { return PLANES[this.view.plane]; }
  get window() { return this.view.windows[this.view.sequence]; }

  moveTo(cursor) {
    this.view.cursor = cursor.map((at, axis) => clamp(Math.floor(at), 0, this.scan.shape[axis] - 1));
  }

  stepSlice(steps) {
    this.moveTo(this.view.cursor.map((at, axis) => (axis === this.plane.through ? at + steps : at)));
  }

  // Zooming closes in on the crosshair, and zooming out comes back to the whole brain.
  zoomTo(zoom) {
    const { view, scan } = this;
    view.zoom = clamp(zoom, 1, 8);
    view.pan = view.cursor.map((at, axis) => (at + 0.5 - scan.shape[axis] / 2) * Math.min(view.zoom - 1, 1));
  }

  listenToControls() {
    const on = (target, type, act) => target.addEventListener(type, (event) => { act(event.target); this.draw(); });
    on(this.form, "input", ({ name, type, value, checked, valueAsNumber }) => {
      if (name === "slice") this.stepSlice(valueAsNumber - this.view.cursor[this.plane.through]);
      else if (name === "zoom") this.zoomTo(valueAsNumber);
      else if (name in this.window) this.window[name] = valueAsNumber;
      else this.view[name] = { radio: value, checkbox: checked, range: valueAsNumber }[type];
    });
    on(this.controls.jump, "click", () => { this.moveTo(this.scan.tumour); this.zoomTo(this.view.zoom); });
    on(this.controls.restore, "click", () => { this.reset(); this.build(); });
    this.controls.save.addEventListener("click", () => this.savePicture());
    this.form.addEventListener("submit", (event) => event.preventDefault());
  }

  listenToPanes() {
    const on = (type, act) => this.grid.addEventListener(type, (event) => {
      if (!this.scan || act(event) === false) return;
      event.preventDefault();
      this.draw();
    }, { passive: false });
    let wheeled = 0;
    on("wheel", ({ target, deltaY, deltaMode, ctrlKey }) => {
      if (target.tagName !== "CANVAS") return false;
      if (ctrlKey) return this.zoomTo(this.view.zoom * Math.exp(-clamp(deltaY, -50, 50) / 250));
      // A touchpad sends many small steps, and a wheel one large one a notch.
      wheeled += deltaMode ? deltaY * WHEEL_STEP_PIXELS : deltaY;
      if (Math.abs(wheeled) < WHEEL_STEP_PIXELS) return;
      this.stepSlice(-Math.sign(wheeled));
      wheeled = 0;
    });
    on("keydown", ({ key }) => {
      const steps = { ArrowUp: 1, ArrowRight: 1, ArrowDown: -1, ArrowLeft: -1, PageUp: 10, PageDown: -10 }[key];
      return steps ? this.stepSlice(steps) : false;
    });
    on("contextmenu", () => {});
    on("pointerdown", (event) => {
      if (event.target.tagName !== "CANVAS") return false;
      event.target.setPointerCapture(event.pointerId);
      this.grid.focus({ preventScroll: true });
      this.drag(event);
    });
    on("pointermove", (event) => event.target.hasPointerCapture(event.pointerId) && this.drag(event));
  }

  drag({ target, buttons, shiftKey, altKey, offsetX, offsetY, movementX, movementY }) {
    const { view, scan, plane: { down, across } } = this;
    const box = this.placement(target.clientWidth, target.clientHeight);
    if (scan.panes.some(({ canvas, isSolid }) => isSolid && canvas === target)) {
      view.turn = [view.turn[0] - movementX / 80, clamp(view.turn[1] + movementY / 80, -1.5, 1.5)];
    } else if (buttons & 2) {
      this.window.window = clamp(this.window.window + movementX, 4, 400);
      this.window.level = clamp(this.window.level + movementY / 2, 0, 255);
    } else if (shiftKey || buttons & 4) {
      view.pan[across] += (movementX / box.width) * scan.shape[across];
      view.pan[down] += (movementY / box.height) * scan.shape[down];
    } else {
      const point = [...view.cursor];
      point[across] = (1 - (offsetX - box.left) / box.width) * scan.shape[across] - 0.5;
      point[down] = (1 - (offsetY - box.top) / box.height) * scan.shape[down] - 0.5;
      if (scan.mode === "correct" && !altKey) return this.brush.extend(point);
      view.crosshair = true;
      this.moveTo(point.map(Math.round));
    }
  }

  onCanvas(point, { left, top, width, height }) {
    const { scan: { shape }, plane: { down, across } } = this;
    return [left + width * (1 - (point[across] + 0.5) / shape[across]), top + height * (1 - (point[down] + 0.5) / shape[down])];
  }

  // The midline where this slice cuts it, and the diameters that lie in this slice.
  drawMarks(context, box, ratio, withDiameters) {
    const { scan: { marks, shape }, view: { cursor }, plane: { through, down } } = this;
    const line = (ends, dashes, width, colour = "#fff") => {
      Object.assign(context, { strokeStyle: colour, lineWidth: width * ratio });
      context.setLineDash(dashes.map((length) => length * ratio));
      context.beginPath();
      for (const end of ends) context.lineTo(...this.onCanvas(end, box));
      context.stroke();
      context.setLineDash([]);
    };
    const onMidline = ([z, y]) => [z, y, marks.midline[0] * z + marks.midline[1] * y + marks.midline[2]];
    if (through < 2) line([0, shape[down] - 1].map((end) => onMidline(cursor.with(down, end))), [4, 4], 0.6);
    for (const { ends, text } of withDiameters && through === 0 ? marks.lines.filter(({ slice }) => slice === cursor[0]) : []) {
      line(ends, [], 2.6, "#000");
      line(ends, [], 1.2);
      const [[x, y], [otherX, otherY]] = ends.map((end) => this.onCanvas(end, box)).sort((one, other) => one[1] - other[1]);
      const beyond = (16 * ratio) / Math.hypot(x - otherX, y - otherY);
      label(context, text, x + 1.5 * beyond * (x - otherX), y + 0.6 * beyond * (y - otherY), ratio);
    }
  }

  // Where the slice lies on a canvas. A millimetre is as long across as down, whatever the voxels.
  placement(canvasWidth, canvasHeight) {
    const { scan: { shape, spacing }, view: { zoom, pan }, plane: { down, across } } = this;
    const [widthMm, heightMm] = [across, down].map((axis) => shape[axis] * spacing[axis]);
    const perMm = 0.94 * zoom * Math.min(canvasWidth / widthMm, canvasHeight / heightMm);
    const width = widthMm * perMm, height = heightMm * perMm;
    const left = (canvasWidth - width) / 2 + pan[across] * spacing[across] * perMm;
    const top = (canvasHeight - height) / 2 + pan[down] * spacing[down] * perMm;
    return { left, top, width, height, perMm };
  }

  // For each pane, a slice of classes and what the classes stand for.
  overlays() {
    const { scan, view, reference } = this;
    const slices = new Map(scan.panes.map((pane) => [pane, cut(scan, pane.voxels, this.plane, view.cursor)]));
    if (view.overlay !== "difference") {
      return scan.panes.map((pane) => {
        if (view.overlay === "borders" && pane.borders) {
          return { slice: cut(scan, pane.borders.voxels, this.plane, view.cursor), legend: [{ title: "Supervoxel borders", colour: scan.colours.borders }], isBorders: true };
        }
        const map = pane.maps.find(({ title }) => title === view.overlay);
        if (map) {
          const legend = [{ title: `${map.title}, from 0 to 1`, colour: `linear-gradient(90deg, ${scan.colours.heat})` }];
          return { slice: cut(scan, map.voxels, this.plane, view.cursor), legend, isHeat: true };
        }
        if (pane.legend.length) return { slice: slices.get(pane), legend: pane.legend };
        if (pane.regions.length !== 1) return { slice: slices.get(pane), legend: pane.regions.length ? scan.tissues : [] };
        const title = scan.regions[pane.regions[0]].title + (scan.marks ? "" : ` (${pane.title})`);
        return { slice: slices.get(pane).map((label) => label > 0), legend: [{ title, colour: scan.colours.oneRegion }] };
      });
    }
    const inside = Uint8Array.from([0, 1, 2, 3], (label) => scan.regions[view.region].labels.includes(label));
    const titles = reference
      ? [`${scan.regions[view.region].title}: agrees with the reference`, "Missed by the model", "Extra in the model"]
      : [`${scan.regions[view.region].title}: all models agree`, "Only in other models", "In this model, but not in all"];
    const legend = ["agreed", "missed", "extra"].map((kind, index) => ({ title: titles[index], colour: scan.colours[kind] }));
    const assesses = (pane) => pane.regions.includes(view.region);
    const judges = (reference ? [reference] : this.models.filter(assesses)).map((pane) => slices.get(pane));
    const votes = new Uint8Array(judges[0].length);
    for (const judge of judges) for (let at = 0; at < votes.length; at++) votes[at] += inside[judge[at]];
    const verdict = (label, at) => (inside[label] ? (votes[at] === judges.length ? AGREED : EXTRA) : votes[at] ? MISSED : 0);
    return scan.panes.map((pane) => (assesses(pane)
      ? { slice: slices.get(pane).map(verdict), legend }
      : { slice: slices.get(pane).fill(0), legend: [], note: `${scan.regions[view.region].title}: not assessable` }));
  }

  draw() {
    const { scan, view, plane } = this;
    const ratio = window.devicePixelRatio, first = scan.panes[0].canvas;
    const width = Math.round(first.clientWidth * ratio), height = Math.round(first.clientHeight * ratio);
    if (!width || !height) return;
    const box = this.placement(width, height), columns = scan.shape[plane.across];
    const place = (context, source) => context.drawImage(source, box.left, box.top, box.width, box.height);

    const black = this.window.level - this.window.window / 2;
    const greys = Uint32Array.from({ length: 256 }, (_, level) =>
      0xff000000 | (0x010101 * Math.round(level && clamp(((level - black) / this.window.window) * 255, 0, 255))));
    const backdrop = resize(this.backdrop, width, height);
    backdrop.fillRect(0, 0, width, height);
    place(backdrop, paint(this.voxelCanvas, cut(scan, scan.sequences[view.sequence].voxels, plane, view.cursor), columns, greys));

    const overlays = view.overlay === "none" ? [] : this.overlays();
    scan.panes.forEach((pane, index) => {
      const context = resize(pane.canvas, width, height), overlay = overlays[index];
      const lettering = scan.marks ? ratio * Math.max(window.innerWidth / 1400, 1) : ratio;
      if (pane.isSolid) {
        if (pane.drawnAs !== (pane.drawnAs = `${width} ${height} ${view.turn}`)) drawSolid(context, this.voxelCanvas, scan, pane, view.turn, lettering);
        return;
      }
      context.drawImage(this.backdrop, 0, 0);
      if (overlay?.isBorders) {
        Object.assign(context, { fillStyle: scan.colours.borders, globalAlpha: Math.min(1.5 * view.opacity, 1) });
        drawBorders(context, overlay.slice, columns, box, plane);
        context.globalAlpha = 1;
      } else if (overlay?.isHeat) {
        place(context, paint(this.voxelCanvas, overlay.slice, columns, heatColours(scan.colours.heat, view.opacity)));
      } else if (overlay && view.style === "fill") {
        // Errors are thin, so they are drawn stronger than what agrees.
        const strength = (at) => (view.overlay !== "difference" ? 1 : at + 1 === AGREED ? 0.6 : 2);
        const colours = [0, ...overlay.legend.map(({ colour }, at) => pixelColour(colour, Math.min(view.opacity * strength(at), 1)))];
        context.imageSmoothingEnabled = false;
        place(context, paint(this.voxelCanvas, overlay.slice, columns, colours));
      } else if (overlay) {
        context.globalAlpha = Math.min(view.opacity / DEFAULT_OPACITY, 1);
        outline(context, overlay.slice, columns, box, overlay.legend, Math.round(box.perMm > 2 * ratio ? 2 * ratio : ratio));
        context.globalAlpha = 1;
      }
      if (scan.marks && overlay) this.drawMarks(context, box, lettering, !index);
      if (scan.mode === "correct") this.brush.draw(context, box);
      this.annotate(context, box, lettering, overlay?.note);
    });
    this.showState(overlays);
  }

  annotate(context, box, ratio, note) {
    const { scan, view, plane: { letters } } = this;
    const { width, height } = context.canvas, margin = 10 * ratio;
    if (view.crosshair) {
      const [x, y] = this.onCanvas(view.cursor, box).map(Math.round);
      context.save();
      context.beginPath();
      context.rect(2 * margin, 2 * margin, width - 4 * margin, height - 4 * margin); // clear of the letters
      context.clip();
      context.fillStyle = "#ffffffa0";
      for (const side of [-1, 1]) {
        context.fillRect(x + (side * margin) / 2, y, side * width, ratio);
        context.fillRect(x, y + (side * margin) / 2, ratio, side * height);
      }
      context.restore();
    }
    const edges = [[margin, height / 2], [width - margin, height / 2], [width / 2, margin], [width / 2, height - margin]];
    edges.forEach(([x, y], index) => label(context, letters[index], x, y, ratio));
    if (note) label(context, note, width / 2, 3 * margin, ratio);
    const barMm = view.zoom > 3 ? 5 : 20;
    context.fillRect(width - margin, height - margin, -barMm * box.perMm, ratio);
    context.textAlign = "right";
    context.fillText(`${barMm} mm`, width - margin, height - 2 * margin);
    if (scan.synthetic) context.fillText("Synthetic", width - margin, margin);
  }

  showState(overlays) {
    const { scan, view, controls, plane: { through } } = this;
    controls.slice.max = scan.shape[through] - 1;
    const values = { ...view, ...this.window, slice: view.cursor[through] };
    for (const input of this.form.querySelectorAll("input")) {
      if (input.type === "range") input.value = values[input.name];
      else input.checked = values[input.name] === (input.type === "radio" ? input.value : true);
    }
    this.form.querySelector("[data-choice=region]").hidden = view.overlay !== "difference";
    controls.sliceText.value = `${scan.firstSlice[through] + view.cursor[through] + 1} of ${scan.sliceCount[through]}`;
    const position = scan.affine.map((row, axis) => {
      const mm = view.cursor.reduce((sum, at, index) => sum + at * row[index], row[3]);
      return `${"xyz"[axis]} ${Math.round(mm)}`;
    });
    const { title, low, high, voxels } = scan.sequences[view.sequence];
    const level = voxels[view.cursor.reduce((sum, at, axis) => sum + at * scan.strides[axis], 0)];
    const intensity = level ? `about ${Number((low + (level / 255) * (high - low)).toPrecision(2))}` : "blank";
    controls.readout.value = view.crosshair ? `${position.join(", ")} mm (RAS); ${title} ${intensity}` : "";
    this.legend = new Map(overlays.flatMap(({ legend }) => legend.map(({ title, colour }) => [title, colour])));
    this.form.querySelector(".legend").replaceChildren(...[...this.legend].map(([text, colour]) => element("span", { textContent: text }, colour)));
  }

  savePicture() {
    const { scan: { panes, synthetic, sequences }, columns, view } = this;
    const { width, height } = panes[0].canvas, line = Math.round(26 * window.devicePixelRatio), cell = height + 2 * line;
    const rows = Math.ceil(panes.length / columns), picture = element("canvas");
    const context = resize(picture, columns * width, rows * cell + line);
    context.fillRect(0, 0, picture.width, picture.height);
    Object.assign(context, { font: `${line / 2}px sans-serif`, textBaseline: "middle", fillStyle: "#dde3ea" });
    panes.forEach(({ canvas, title, caption }, index) => {
      const x = (index % columns) * width, y = Math.floor(index / columns) * cell;
      context.drawImage(canvas, x, y + line);
      context.fillText(title, x + line / 3, y + line / 2);
      context.fillText(caption, x + line / 3, y + cell - line / 2);
    });
    let x = line / 3;
    for (const [text, colour] of this.legend) {
      context.fillStyle = colour.startsWith("#") ? colour : this.scan.colours.heat.at(-2);
      context.fillText(text, x, picture.height - line / 2);
      x += context.measureText(text).width + line;
    }
    const download = `${synthetic ? "synthetic-" : ""}${sequences[view.sequence].title}-${view.plane}.png`;
    element("a", { download, href: picture.toDataURL() }).click();
  }
}

// Streamlit calls this again whenever the data changes, so the viewer lives on its node.
export default function ({ data, parentElement, setStateValue }) {
  const form = parentElement.querySelector(".viewer");
  form.viewer ??= new Viewer(form, setStateValue);
  form.viewer.show(data);
}
