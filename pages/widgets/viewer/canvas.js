// Small things that all drawing needs: elements, colours, pixels and text.

const TEXT_COLOUR = "#dde3ea";
const OPAQUE_BLACK = 0xff000000;

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

function element(tag, properties = {}, colour = null) {
  const node = Object.assign(document.createElement(tag), properties);
  if (colour) node.style.setProperty("--colour", colour);
  return node;
}

// Setting a canvas's size clears it and is slow, so it is set only when it changes.
function sizedContext(canvas, width, height) {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  return canvas.getContext("2d");
}

function channelsOf(hex) {
  return [1, 3, 5].map((start) => parseInt(hex.slice(start, start + 2), 16));
}

// One pixel of an ImageData, as 32 bits.
function pixelColour([red, green, blue], opacity) {
  return (Math.round(255 * Math.min(opacity, 1)) << 24) | (blue << 16) | (green << 8) | red;
}

// A colour for each of the 256 levels of a scan. Level 0 is the background, and stays black.
function greyColours({ window, level: middle }) {
  const black = middle - window / 2;
  return Uint32Array.from({ length: 256 }, (_, level) => {
    if (level === 0) return OPAQUE_BLACK;
    const grey = Math.round(clamp(((level - black) / window) * 255, 0, 255));
    return pixelColour([grey, grey, grey], 1);
  });
}

// 256 colours along the stops, the low ones faint so that the scan shows through.
function heatColours(stops, opacity) {
  const stopChannels = stops.map(channelsOf);
  return Uint32Array.from({ length: 256 }, (_, level) => {
    const position = (level / 256) * (stops.length - 1);
    const below = stopChannels[Math.floor(position)];
    const above = stopChannels[Math.floor(position) + 1];
    const share = position % 1;
    const mixed = below.map((value, channel) => Math.round(value * (1 - share) + above[channel] * share));
    return pixelColour(mixed, 1.6 * opacity * Math.sqrt(level / 255));
  });
}

// Draws a slice into a box, through a table of colours. `scratch` is a canvas that it may overwrite.
function drawSlice(context, scratch, slice, box, colours) {
  const image = new ImageData(slice.width, slice.height);
  const pixels = new Uint32Array(image.data.buffer);
  const { values } = slice;
  for (let index = 0; index < values.length; index++) pixels[index] = colours[values[index]];
  sizedContext(scratch, slice.width, slice.height).putImageData(image, 0, 0);
  context.drawImage(scratch, box.left, box.top, box.width, box.height);
}

// Text that is readable over bright tissue too. It is moved as far as it takes to be whole:
// "55 mm" with its first digit cut off would be a false measurement.
function drawText(context, text, x, y, scale, margin = 0) {
  context.font = `${12 * scale}px sans-serif`;
  context.textAlign = "center";
  context.textBaseline = "middle";
  context.fillStyle = TEXT_COLOUR;
  context.strokeStyle = "#000";
  context.lineWidth = 3 * scale;
  context.lineJoin = "round";
  const halfWidth = context.measureText(text).width / 2 + margin;
  const halfHeight = 6 * scale + margin;
  const wholeX = clamp(x, halfWidth, context.canvas.width - halfWidth);
  const wholeY = clamp(y, halfHeight, context.canvas.height - halfHeight);
  context.strokeText(text, wholeX, wholeY);
  context.fillText(text, wholeX, wholeY);
}

function drawLine(context, points, { colour, width, dashes = [], cap = "butt" }) {
  context.strokeStyle = colour;
  context.lineWidth = width;
  context.lineCap = cap;
  context.lineJoin = "round";
  context.setLineDash(dashes);
  context.beginPath();
  for (const [x, y] of points) context.lineTo(x, y);
  context.stroke();
  context.setLineDash([]);
}
