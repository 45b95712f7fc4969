// Linked panes on 2-D canvases. `scan` is what the engine sent, and `view` is what the user has chosen.
// component.py joins the scripts of this folder into one module, with this one last.

const BORDERS_ZOOM = 2.2;
const MOST_ZOOM = 8;
const MOST_IN_ONE_ROW = 4;
const PAGE_SELECTOR = "[data-testid=stMainBlockContainer]";
const BELOW_SELECTOR = ".st-key-below-viewer";
const GAPS_PIXELS = 24;

class Viewer {
  constructor(form, send) {
    this.form = form;
    this.controls = form.elements;
    this.grid = form.querySelector(".panes");
    this.scratch = element("canvas");
    this.backdrop = element("canvas");
    this.brush = new Brush(this, send);
    listenToControls(this);
    listenToPanes(this);
    new ResizeObserver(() => {
      if (this.scan) this.draw();
    }).observe(this.grid);
    const page = new ResizeObserver(() => {
      if (form.isConnected) requestAnimationFrame(() => this.fitPage());
    });
    page.observe(document.body);
    page.observe(document.querySelector(PAGE_SELECTOR));
  }

  get plane() { return PLANES[this.view.plane]; }
  get window() { return this.view.windows[this.view.sequence]; }
  get hasBorders() { return this.scan.panes.some((pane) => pane.borders); }
  get reference() { return this.scan.panes.find((pane) => pane.isReference); }

  // The panes whose masks can be set against each other.
  get models() {
    if (this.scan.mode === "present") return [];
    return this.scan.panes.filter((pane) => pane.regions.length && !pane.isReference);
  }

  async show(bytes) {
    if (bytes === this.bytes) return;
    this.bytes = bytes;
    const scan = await unpackScan(bytes);
    if (bytes !== this.bytes) return; // a later payload has overtaken this one
    const previous = this.scan;
    this.scan = scan;
    const isSameCase = scan.identity === previous?.identity && scan.sequences.length === previous.sequences.length;
    if (isSameCase && (previous.tumour || !scan.tumour)) {
      this.moveTo(this.view.cursor.map((index, axis) => index + previous.firstSlice[axis] - scan.firstSlice[axis]));
    } else {
      this.reset();
    }
    this.form.dataset.mode = scan.mode;
    this.build();
    this.fitPage();
    this.form.ariaBusy = "false";
    this.draw();
    this.brush.resume();
  }

  reset() {
    const { sequences, tumour, shape, marks } = this.scan;
    const t1ce = sequences.findIndex(({ title }) => title === "T1ce");
    this.view = {
      plane: "axial",
      sequence: String(Math.max(t1ce, 0)),
      windows: sequences.map(({ white }) => ({ window: white, level: white / 2 })),
      overlay: "labels",
      region: "WT",
      style: "fill",
      opacity: DEFAULT_OPACITY,
      cursor: [...(tumour ?? shape.map((size) => Math.floor(size / 2)))],
      crosshair: false,
      zoom: 1,
      pan: [0, 0, 0],
      turn: marks?.onLeft ? 0.9 : -0.9,
      tilt: 0.35,
      tool: "spread",
      pen: "2",
      brush: 1.5,
    };
    if (this.hasBorders) {
      this.view.overlay = "borders";
      this.zoomTo(BORDERS_ZOOM);
    }
  }

  build() {
    const { panes, tumour } = this.scan;
    buildChoices(this);
    this.controls.jump.disabled = !tumour;
    const rows = panes.length <= MOST_IN_ONE_ROW ? 1 : 2;
    this.columns = Math.ceil(panes.length / rows);
    this.form.dataset.rows = rows;
    this.grid.style.setProperty("--columns", this.columns);
    this.grid.replaceChildren(...panes.map((pane) => {
      pane.drawnAs = null;
      pane.canvas = element("canvas", { role: "img", ariaLabel: pane.title });
      const figure = element("figure", {}, pane.colour);
      const title = element("h2", { textContent: pane.title, title: pane.title });
      const caption = element("figcaption", { textContent: pane.caption, title: pane.caption });
      figure.append(title, pane.canvas, caption);
      return figure;
    }));
  }

  // Tells the style sheet how high the panes may be, with all that belongs below them still on the screen.
  fitPage() {
    const below = document.querySelector(BELOW_SELECTOR);
    if (!below || !this.scan) return;
    const { top, height } = this.form.getBoundingClientRect();
    const above = top - document.querySelector(PAGE_SELECTOR).getBoundingClientRect().top;
    const bars = height - this.scan.panes[0].canvas.clientHeight;
    const room = window.innerHeight - above - bars - below.offsetHeight - GAPS_PIXELS;
    this.grid.style.setProperty("--room", `${Math.floor(room)}px`);
  }

  moveTo(cursor) {
    this.view.cursor = cursor.map((index, axis) => clamp(Math.floor(index), 0, this.scan.shape[axis] - 1));
  }

  stepSlice(steps) {
    const { cursor } = this.view;
    const { through } = this.plane;
    this.moveTo(cursor.with(through, cursor[through] + steps));
  }

  // Zooming closes in on the crosshair, and zooming out comes back to the whole brain.
  zoomTo(zoom) {
    const { view, scan } = this;
    view.zoom = clamp(zoom, 1, MOST_ZOOM);
    const closeness = Math.min(view.zoom - 1, 1);
    view.pan = view.cursor.map((index, axis) => (index + 0.5 - scan.shape[axis] / 2) * closeness);
  }

  slice({ voxels }) {
    return sliceOf(this.scan, voxels, this.plane, this.view.cursor);
  }

  draw() {
    const { scan, view } = this;
    const ratio = window.devicePixelRatio;
    const width = Math.round(scan.panes[0].canvas.clientWidth * ratio);
    const height = Math.round(scan.panes[0].canvas.clientHeight * ratio);
    if (!width || !height) return;
    const box = new SliceBox(scan, this.plane, view, width, height);
    const scale = scan.mode === "present" ? ratio * Math.max(window.innerWidth / 1400, 1) : ratio;
    const overlays = overlaysOf(this);

    this.drawScan(sizedContext(this.backdrop, width, height), scan.sequences[view.sequence], box);
    scan.panes.forEach((pane, index) => {
      const context = sizedContext(pane.canvas, width, height);
      if (pane.isSolid) drawSolid(context, this, pane, scale);
      else this.drawPane(context, pane, overlays[index], box, scale);
    });
    const keys = overlays.flatMap(({ legend }) => legend);
    this.legend = new Map(keys.map(({ title, colour }) => [title, colour]));
    showState(this);
  }

  // Another visit's scan has levels of its own, so the window is scaled to its white.
  drawScan(context, sequence, box) {
    const gain = sequence.white / this.scan.sequences[this.view.sequence].white;
    const colours = greyColours({ window: gain * this.window.window, level: gain * this.window.level });
    context.fillStyle = "#000";
    context.fillRect(0, 0, context.canvas.width, context.canvas.height);
    drawSlice(context, this.scratch, this.slice(sequence), box, colours);
  }

  drawPane(context, pane, overlay, box, scale) {
    const { scan, view } = this;
    let note = overlay?.note;
    if (pane.sequences.length) {
      const wanted = scan.sequences[view.sequence].title;
      const sequence = pane.sequences.find(({ title }) => title === wanted) ?? pane.sequences[0];
      if (sequence.title !== wanted) note = `${sequence.title}; there is no ${wanted}`;
      this.drawScan(context, sequence, box);
    } else {
      context.drawImage(this.backdrop, 0, 0);
    }
    if (overlay) drawOverlay(context, this, overlay, box);
    if (overlay && scan.marks) {
      drawMidline(context, this, box, scale);
      drawDiameters(context, pane.lines, view.cursor, box, scale);
    }
    if (scan.mode === "correct") this.brush.draw(context, box);
    if (view.crosshair) drawCrosshair(context, view.cursor, box, scale);
    drawLegends(context, this, box, scale, note);
  }
}

// Streamlit calls this again whenever the data changes, so the viewer lives on its node.
export default function ({ data, parentElement, setStateValue }) {
  const form = parentElement.querySelector(".viewer");
  form.viewer ??= new Viewer(form, setStateValue);
  form.viewer.show(data);
}
