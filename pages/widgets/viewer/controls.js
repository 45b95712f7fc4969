// The buttons and sliders around the panes, and the readouts among them.

function listenToControls(viewer) {
  const { form, controls } = viewer;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", ({ target }) => {
    takeInput(viewer, target);
    viewer.draw();
  });
  controls.jump.addEventListener("click", () => {
    viewer.moveTo(viewer.scan.tumour);
    viewer.zoomTo(viewer.view.zoom);
    viewer.draw();
  });
  controls.restore.addEventListener("click", () => {
    viewer.reset();
    viewer.build();
    viewer.draw();
  });
  controls.save.addEventListener("click", () => savePicture(viewer));
}

function takeInput(viewer, { name, type, value, checked, valueAsNumber }) {
  const { view } = viewer;
  if (name === "slice") viewer.moveTo(view.cursor.with(viewer.plane.through, valueAsNumber));
  else if (name === "zoom") viewer.zoomTo(valueAsNumber);
  else if (name in viewer.window) viewer.window[name] = valueAsNumber;
  else if (type === "checkbox") view[name] = checked;
  else if (type === "range") view[name] = valueAsNumber;
  else view[name] = value;
  if (name === "pen" && view.tool === "eraser") view.tool = "brush";
}

function overlayChoices({ scan, reference, models, hasBorders }) {
  const choices = [];
  if (hasBorders) choices.push({ value: "borders", text: "Borders" });
  if (reference || !hasBorders) choices.push({ value: "labels", text: "Labels" });
  if (reference && models.length >= 1) choices.push({ value: "difference", text: "Errors" });
  if (!reference && models.length >= 2) choices.push({ value: "difference", text: "Disagreement" });
  const mapTitles = new Set(scan.panes.flatMap((pane) => pane.maps.map(({ title }) => title)));
  for (const title of mapTitles) choices.push({ value: title, text: title });
  choices.push({ value: "none", text: "Scan only" });
  return choices;
}

function regionChoices({ scan, reference, models }) {
  const judges = reference ? [reference] : models;
  return Object.entries(scan.regions)
    .filter(([name]) => judges.some((pane) => pane.regions.includes(name)))
    .map(([name, { title }]) => ({ value: name, text: name, hint: title }));
}

// Fills each group of radio buttons. A choice that is no longer offered falls back to the first.
function buildChoices(viewer) {
  const { scan, view, form } = viewer;
  const groups = {
    plane: Object.entries(PLANES).map(([value, { title }]) => ({ value, text: title })),
    sequence: scan.sequences.map(({ title }, index) => ({ value: String(index), text: title })),
    overlay: overlayChoices(viewer),
    region: regionChoices(viewer),
    style: [{ value: "fill", text: "Fill" }, { value: "outline", text: "Outline" }],
  };
  if (scan.mode === "correct") {
    groups.tool = TOOLS;
    groups.pen = viewer.brush.pens.map(({ title, colour }, label) => ({ value: String(label), text: title, colour }));
  }
  for (const [name, choices] of Object.entries(groups)) {
    if (!choices.some(({ value }) => value === view[name])) view[name] = choices[0]?.value;
    const buttons = choices.map(({ value, text, hint = "", colour }) => {
      const label = element("label", { title: hint }, colour);
      label.append(element("input", { type: "radio", name, value }), text);
      return label;
    });
    form.querySelector(`[data-choice=${name}]`).replaceChildren(...buttons);
  }
}

// Makes the controls and readouts say what the view holds.
function showState(viewer) {
  const { scan, view, form, controls, plane: { through } } = viewer;
  controls.slice.max = scan.shape[through] - 1;
  const values = { ...view, ...viewer.window, slice: view.cursor[through] };
  for (const input of form.querySelectorAll("input")) {
    const value = values[input.name];
    if (input.type === "range") input.value = value;
    else if (input.type === "radio") input.checked = value === input.value;
    else input.checked = value;
  }
  form.querySelector("[data-choice=region]").hidden = view.overlay !== "difference";
  controls.sliceText.value = `${scan.firstSlice[through] + view.cursor[through] + 1} of ${scan.sliceCount[through]}`;
  controls.readout.value = view.crosshair ? cursorText(viewer) : "";
  const keys = [...viewer.legend].map(([title, colour]) => element("span", { textContent: title }, colour));
  form.querySelector(".legend").replaceChildren(...keys);
}

function cursorText({ scan, view }) {
  const [x, y, z] = transformed(scan.affine, view.cursor).map(Math.round);
  const { title, low, high, voxels } = scan.sequences[view.sequence];
  const level = voxels[flatIndex(scan, view.cursor)];
  const intensity = Number((low + (level / 255) * (high - low)).toPrecision(2));
  return `x ${x}, y ${y}, z ${z} mm (RAS); ${title} ${level ? `about ${intensity}` : "blank"}`;
}
