// Reads the bytes that engine/reporting/viewer_payload.py packs.

async function gunzip(bytes) {
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

async function unpack(bytes) {
  const headerLength = new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true);
  let start = 4 + headerLength;
  const header = JSON.parse(new TextDecoder().decode(bytes.subarray(4, start)));
  const volumes = [];
  for (const length of header.lengths) {
    volumes.push(gunzip(bytes.subarray(start, start + length)));
    start += length;
  }
  return { header, volumes: await Promise.all(volumes) };
}

// The header, in which everything that names a `volume` has been given its `voxels`.
async function unpackScan(bytes) {
  const { header: scan, volumes } = await unpack(bytes);
  const owners = [...scan.sequences];
  for (const pane of scan.panes) {
    owners.push(pane, ...pane.maps, ...pane.sequences);
    if (pane.borders) owners.push(pane.borders);
  }
  for (const owner of owners) owner.voxels = volumes[owner.volume];
  scan.strides = [scan.shape[1] * scan.shape[2], scan.shape[2], 1];
  return scan;
}

// Puts a cropped mask, which comes with the place of its first voxel, in place of a pane's.
function replaceMask(scan, pane, { first_mm: firstMm, shape }, labels) {
  const offset = transformed(scan.fromMm, firstMm).map(Math.round);
  pane.voxels.fill(0);
  labels.forEach((label, index) => {
    if (!label) return;
    const inCrop = [Math.floor(index / (shape[1] * shape[2])), Math.floor(index / shape[2]) % shape[1], index % shape[2]];
    const voxel = inCrop.map((position, axis) => position + offset[axis]);
    const isShown = voxel.every((position, axis) => position >= 0 && position < scan.shape[axis]);
    if (isShown) pane.voxels[flatIndex(scan, voxel)] = label;
  });
}
