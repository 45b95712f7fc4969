// Between voxels, millimetres and the screen.
//
// Axes 0, 1 and 2 run towards superior, anterior and right. On screen every axis runs backwards,
// which puts superior and anterior at the top, and the patient's left on the right.

const PLANES = {
  axial: { title: "Axial", through: 0, down: 1, across: 2, letters: "RLAP" },
  coronal: { title: "Coronal", through: 1, down: 0, across: 2, letters: "RLSI" },
  sagittal: { title: "Sagittal", through: 2, down: 0, across: 1, letters: "APSI" },
};

// A point through the three rows of an affine.
function transformed(affine, [first, second, third]) {
  return affine.map((row) => row[0] * first + row[1] * second + row[2] * third + row[3]);
}

function flatIndex({ strides }, [z, y, x]) {
  return z * strides[0] + y * strides[1] + x;
}

// One slice of a volume, as it lies on the screen.
function sliceOf({ shape, strides }, voxels, { through, down, across }, cursor) {
  const width = shape[across];
  const height = shape[down];
  const values = new Uint8Array(width * height);
  let index = 0;
  for (let row = height - 1; row >= 0; row--) {
    const start = cursor[through] * strides[through] + row * strides[down];
    for (let column = width - 1; column >= 0; column--) values[index++] = voxels[start + column * strides[across]];
  }
  return { values, width, height };
}

// Where the slice lies on a canvas. A millimetre is as long across as down, whatever the voxels.
class SliceBox {
  constructor({ shape, spacing }, plane, { zoom, pan }, canvasWidth, canvasHeight) {
    const { down, across } = plane;
    const widthMm = shape[across] * spacing[across];
    const heightMm = shape[down] * spacing[down];
    this.shape = shape;
    this.plane = plane;
    this.perMm = 0.94 * zoom * Math.min(canvasWidth / widthMm, canvasHeight / heightMm);
    this.width = widthMm * this.perMm;
    this.height = heightMm * this.perMm;
    this.left = (canvasWidth - this.width) / 2 + pan[across] * spacing[across] * this.perMm;
    this.top = (canvasHeight - this.height) / 2 + pan[down] * spacing[down] * this.perMm;
  }

  toCanvas(point) {
    const { down, across } = this.plane;
    const x = this.left + this.width * (1 - (point[across] + 0.5) / this.shape[across]);
    const y = this.top + this.height * (1 - (point[down] + 0.5) / this.shape[down]);
    return [x, y];
  }

  // The point of the cursor's slice that is drawn at x and y.
  fromCanvas(x, y, cursor) {
    const { down, across } = this.plane;
    const point = [...cursor];
    point[across] = (1 - (x - this.left) / this.width) * this.shape[across] - 0.5;
    point[down] = (1 - (y - this.top) / this.height) * this.shape[down] - 0.5;
    return point;
  }
}
