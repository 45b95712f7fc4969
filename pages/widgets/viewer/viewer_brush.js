// Strokes drawn on the slices. The list lives here, and the engine answers each list with a mask.

const NO_TUMOUR = { title: "No tumour", colour: "#ff6b81" };

class Brush {
  constructor(viewer, send) {
    Object.assign(this, { viewer, send, strokes: [], round: 0 });
    viewer.controls.undo.addEventListener("click", () => this.undo());
    viewer.grid.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => key === "z" && (ctrlKey || metaKey) && this.undo());
    for (const type of ["pointerup", "pointercancel"]) viewer.grid.addEventListener(type, () => this.lift());
    window.addEventListener("tumorboard-mask", ({ detail }) => viewer.form.isConnected && this.take(detail));
  }

  // For each label, its title and colour; null for one that this mask cannot have.
  get pens() {
    const { panes: [{ regions }], tissues, colours } = this.viewer.scan;
    return [NO_TUMOUR, ...(regions.length === 1 ? [{ title: "Tumour", colour: colours.oneRegion }] : tissues)];
  }

  extend(point) {
    const { view, scan: { affine }, plane: { through } } = this.viewer;
    if (!this.open) {
      this.open = { label: Number(view.pen), radius_mm: view.brush, normal: affine.map((row) => row[through]), points_mm: [], through, points: [] };
      this.strokes.push(this.open);
    }
    point[through] = this.open.points[0]?.[through] ?? point[through];
    this.open.points.push(point);
    this.open.points_mm.push(affine.map((row) => Number(point.reduce((sum, at, axis) => sum + at * row[axis], row[3]).toFixed(2))));
  }

  lift() {
    if (!this.open) return;
    this.open = null;
    this.changed();
  }

  undo() {
    this.strokes.pop();
    this.changed();
  }

  changed() {
    const { form, scan } = this.viewer;
    form.dataset.waiting = "true";
    this.send("strokes", { identity: scan.identity, round: ++this.round, strokes: this.strokes.map(({ through, points, ...stroke }) => stroke) });
    this.viewer.draw();
  }

  // The mask comes cropped, with the place of its first voxel.
  async take(bytes) {
    const [{ identity, round, first_mm, shape, caption }, [part]] = await unpackBlocks(bytes), { scan, form } = this.viewer;
    if (identity !== scan?.identity || round !== this.round) return;
    const [pane] = scan.panes, offset = scan.fromMm.map((row) => Math.round(first_mm.reduce((sum, mm, axis) => sum + mm * row[axis], row[3])));
    pane.voxels.fill(0);
    part.forEach((label, at) => {
      if (!label) return;
      const place = [Math.floor(at / (shape[1] * shape[2])), Math.floor(at / shape[2]) % shape[1], at % shape[2]].map((index, axis) => index + offset[axis]);
      if (place.every((index, axis) => index >= 0 && index < scan.shape[axis])) pane.voxels[place[0] * scan.strides[0] + place[1] * scan.strides[1] + place[2]] = label;
    });
    pane.canvas.nextSibling.textContent = caption;
    form.dataset.waiting = "false";
    this.viewer.draw();
  }

  draw(context, box) {
    const { view, plane: { through }, controls } = this.viewer;
    controls.undo.disabled = !this.strokes.length;
    for (const { label, radius_mm, points } of this.strokes.filter((one) => one.through === through && one.points[0][through] === view.cursor[through])) {
      Object.assign(context, { strokeStyle: this.pens[label].colour, lineWidth: 2 * radius_mm * box.perMm, lineCap: "round", lineJoin: "round" });
      context.beginPath();
      for (const point of [points[0], ...points]) context.lineTo(...this.viewer.onCanvas(point, box));
      context.stroke();
    }
  }
}
