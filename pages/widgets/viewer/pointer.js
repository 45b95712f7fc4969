// The mouse and the keys, on the panes.

const WHEEL_STEP_PIXELS = 40;
const KEY_STEPS = { ArrowUp: 1, ArrowRight: 1, ArrowDown: -1, ArrowLeft: -1, PageUp: 10, PageDown: -10 };
const RIGHT_BUTTON = 2;
const MIDDLE_BUTTON = 4;

function listenToPanes(viewer) {
  const { grid } = viewer;
  const on = (type, applies, act) => grid.addEventListener(type, (event) => {
    if (!viewer.scan || !applies(event)) return;
    event.preventDefault();
    act(event);
    viewer.draw();
  }, { passive: false });
  const isOnCanvas = ({ target }) => target.tagName === "CANVAS";

  let wheeled = 0;
  on("wheel", isOnCanvas, ({ deltaY, deltaMode, ctrlKey }) => {
    if (ctrlKey) {
      viewer.zoomTo(viewer.view.zoom * Math.exp(-clamp(deltaY, -50, 50) / 250));
      return;
    }
    // A touchpad sends many small steps, and a wheel one large one a notch.
    wheeled += deltaMode === WheelEvent.DOM_DELTA_PIXEL ? deltaY : deltaY * WHEEL_STEP_PIXELS;
    if (Math.abs(wheeled) < WHEEL_STEP_PIXELS) return;
    viewer.stepSlice(-Math.sign(wheeled));
    wheeled = 0;
  });
  on("keydown", ({ key }) => key in KEY_STEPS, ({ key }) => viewer.stepSlice(KEY_STEPS[key]));
  on("pointerdown", isOnCanvas, (event) => {
    event.target.setPointerCapture(event.pointerId);
    grid.focus({ preventScroll: true });
    drag(viewer, event);
  });
  on("pointermove", ({ target, pointerId }) => target.hasPointerCapture(pointerId), (event) => drag(viewer, event));
  grid.addEventListener("contextmenu", (event) => event.preventDefault()); // the right button sets the window
}

function drag(viewer, { target, buttons, shiftKey, altKey, offsetX, offsetY, movementX, movementY }) {
  const { view, scan, plane } = viewer;
  const pane = scan.panes.find(({ canvas }) => canvas === target);
  const box = new SliceBox(scan, plane, view, target.clientWidth, target.clientHeight);
  const point = box.fromCanvas(offsetX, offsetY, view.cursor);
  if (pane.isSolid) {
    view.turn -= movementX / 80;
    view.tilt = clamp(view.tilt + movementY / 80, -1.5, 1.5);
  } else if (buttons & RIGHT_BUTTON) {
    viewer.window.window = clamp(viewer.window.window + movementX, 4, 400);
    viewer.window.level = clamp(viewer.window.level + movementY / 2, 0, 255);
  } else if (shiftKey || buttons & MIDDLE_BUTTON) {
    view.pan[plane.across] += (movementX / box.width) * scan.shape[plane.across];
    view.pan[plane.down] += (movementY / box.height) * scan.shape[plane.down];
  } else if (scan.mode === "correct" && !altKey) {
    viewer.brush.extend(point);
  } else {
    view.crosshair = true;
    viewer.moveTo(point.map(Math.round));
  }
}
