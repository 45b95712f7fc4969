// Strokes drawn on the slices. The list lives here, and the engine answers each list with a mask.

const NO_TUMOUR = { title: "No tumour", colour: "#ff6b81" };
const TOOLS = [
  { value: "spread", text: "Spread", hint: "The stroke spreads to like tissue nearby, on the slices around it too" },
  { value: "brush", text: "Brush", hint: "Paints only what it covers, on this slice" },
  { value: "eraser", text: "Eraser", hint: "Clears only what it covers, on this slice" },
];

class Brush {
  constructor(viewer, send) {
    this.viewer = viewer;
    this.send = send;
    this.strokesByMask = new Map(); // so that a look at another mask loses nothing
    this.open = null;
    this.round = 0;
    this.answeredRound = 0;
    viewer.controls.undo.addEventListener("click", () => this.undo());
    viewer.grid.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
      if (key === "z" && (ctrlKey || metaKey)) this.undo();
    });
    viewer.grid.addEventListener("pointerup", () => this.lift());
    viewer.grid.addEventListener("pointercancel", () => this.lift());
    window.addEventListener("tumorboard-mask", ({ detail }) => {
      if (viewer.form.isConnected) this.takeAnswer(detail);
    });
  }

  get strokes() {
    const { identity } = this.viewer.scan;
    if (!this.strokesByMask.has(identity)) this.strokesByMask.set(identity, []);
    return this.strokesByMask.get(identity);
  }

  // The title and colour of each label that this mask can have.
  get pens() {
    const { panes, tissues, colours } = this.viewer.scan;
    if (panes[0].regions.length === 1) return [NO_TUMOUR, { title: "Tumour", colour: colours.oneRegion }];
    return [NO_TUMOUR, ...tissues];
  }

  // A mask arrives as it was stored, so the strokes that were drawn on it are applied again.
  resume() {
    this.viewer.form.dataset.waiting = "false";
    if (this.strokes.length) this.submit();
  }

  extend(point) {
    const { view, plane } = this.viewer;
    if (!this.open) {
      this.open = {
        label: view.tool === "eraser" ? 0 : Number(view.pen),
        spreads: view.tool === "spread",
        radiusMm: view.brush,
        through: plane.through,
        slice: point[plane.through],
        round: this.round + 1,
        points: [],
      };
      this.strokes.push(this.open);
    }
    this.open.points.push(point.with(this.open.through, this.open.slice));
  }

  lift() {
    if (!this.open) return;
    this.open = null;
    this.submit();
  }

  undo() {
    if (this.strokes.pop()) this.submit();
  }

  submit() {
    const { form, scan } = this.viewer;
    const strokes = this.strokes.map(({ label, spreads, radiusMm, through, points }) => ({
      label,
      spreads,
      radius_mm: radiusMm,
      normal: scan.affine.map((row) => row[through]),
      points_mm: points.map((point) => transformed(scan.affine, point).map((mm) => Number(mm.toFixed(2)))),
    }));
    this.round += 1;
    form.dataset.waiting = "true";
    this.send("strokes", { identity: scan.identity, round: this.round, strokes });
    this.viewer.draw();
  }

  async takeAnswer(bytes) {
    const { header, volumes } = await unpack(bytes);
    const { scan, form } = this.viewer;
    if (header.identity !== scan?.identity || header.round !== this.round) return;
    const [pane] = scan.panes;
    replaceMask(scan, pane, header, volumes[0]);
    pane.caption = header.caption;
    pane.canvas.nextSibling.textContent = header.caption;
    this.answeredRound = header.round;
    form.dataset.waiting = "false";
    this.viewer.draw();
  }

  draw(context, box) {
    const { view, plane: { through }, controls } = this.viewer;
    controls.undo.disabled = this.strokes.length === 0;
    for (const stroke of this.strokes) {
      if (stroke.through !== through || stroke.slice !== view.cursor[through]) continue;
      // A plain stroke that the mask holds would only hide its own result.
      if (!stroke.spreads && stroke.round <= this.answeredRound) continue;
      const points = [stroke.points[0], ...stroke.points].map((point) => box.toCanvas(point)); // one point is a dot
      drawLine(context, points, { colour: this.pens[stroke.label].colour, width: 2 * stroke.radiusMm * box.perMm, cap: "round" });
    }
  }
}
