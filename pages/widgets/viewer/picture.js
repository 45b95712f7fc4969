// Saves the panes, with their titles, captions and legend, as one PNG.

function savePicture({ scan, view, columns, legend }) {
  const { width, height } = scan.panes[0].canvas;
  const lineHeight = Math.round(26 * window.devicePixelRatio);
  const indent = lineHeight / 3;
  const cellHeight = height + 2 * lineHeight;
  const rows = Math.ceil(scan.panes.length / columns);
  const picture = element("canvas");
  const context = sizedContext(picture, columns * width, rows * cellHeight + lineHeight);
  context.fillRect(0, 0, picture.width, picture.height);
  context.font = `${lineHeight / 2}px sans-serif`;
  context.textBaseline = "middle";
  context.fillStyle = TEXT_COLOUR;

  scan.panes.forEach(({ canvas, title, caption }, index) => {
    const left = (index % columns) * width;
    const top = Math.floor(index / columns) * cellHeight;
    context.drawImage(canvas, left, top + lineHeight);
    context.fillText(title, left + indent, top + lineHeight / 2);
    context.fillText(caption, left + indent, top + cellHeight - lineHeight / 2);
  });
  let left = indent;
  for (const [title, colour] of legend) {
    const isGradient = !colour.startsWith("#");
    context.fillStyle = isGradient ? scan.colours.heat.at(-2) : colour;
    context.fillText(title, left, picture.height - lineHeight / 2);
    left += context.measureText(title).width + lineHeight;
  }

  const prefix = scan.synthetic ? "synthetic-" : "";
  const download = `${prefix}${scan.sequences[view.sequence].title}-${view.plane}.png`;
  element("a", { download, href: picture.toDataURL() }).click();
}
