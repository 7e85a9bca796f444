// Colours the bands. Each column of pixels is a stack of the shares that it holds.
import { COMPUTE, MPI, MPI_WAIT, SYNC, SYNC_WAIT, UNRECORDED } from "../../model/timeline";
import { Columns } from "./columns";
import { GUTTER, type Band } from "./layout";
import type { Picture } from "./picture";

/** A fill has its second colour in diagonal stripes. */
type Fill = [plain: number, stripe: number];

/** As the four bytes of a pixel. */
function pixelOf(...colours: [colour: string, opacity: number][]): number {
  const context = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  if (!context) return 0;
  for (const [colour, opacity] of colours) {
    [context.fillStyle, context.globalAlpha] = [colour, opacity];
    context.fillRect(0, 0, 1, 1);
  }
  return new Uint32Array(context.getImageData(0, 0, 1, 1).data.buffer)[0];
}

function fillsOf({ run, surface: { colour } }: Picture): Fill[] {
  const tones = run.data.run.activities.map(({ key }) => colour(key));
  const fills = tones.map((tone): Fill => Array(2).fill(pixelOf([tone, 1])) as Fill);
  const hatched = (layer: number): Fill => [
    fills[layer][0],
    pixelOf([tones[layer], 1], [colour("paper"), 0.7]),
  ];
  fills[MPI_WAIT] = hatched(MPI);
  fills[SYNC_WAIT] = hatched(SYNC);
  fills[UNRECORDED] = [pixelOf([colour("panel"), 1]), pixelOf([colour("t0"), 1])];
  return fills;
}

/** Turns shares that overlap into ones that do not, and gives their layers from the bottom up. */
function separate({ shares, isUsed }: Columns, showsWaits: boolean): number[] {
  const calls = [...isUsed.keys()].filter(
    (layer) => isUsed[layer] && ![COMPUTE, MPI_WAIT, SYNC_WAIT].includes(layer),
  );
  for (const layer of calls)
    for (let x = 0; x < shares[layer].length; x++) shares[COMPUTE][x] -= shares[layer][x];
  isUsed[COMPUTE] = 1;
  const waits = [MPI_WAIT, SYNC_WAIT].filter((layer) => showsWaits && isUsed[layer]);
  for (const layer of waits) {
    const [wait, whole] = [shares[layer], shares[layer === MPI_WAIT ? MPI : SYNC]];
    for (let x = 0; x < wait.length; x++) whole[x] -= wait[x] = Math.min(wait[x], whole[x]);
  }
  return [...waits, ...calls, COMPUTE];
}

function stack(image: ImageData, band: Band, layers: [Float64Array, Fill][]): void {
  const pixels = new Uint32Array(image.data.buffer);
  const { width } = image;
  for (let x = 0; x < width; x++) {
    // A thin band has few steps, so it rounds each column differently and is right on average.
    const rounding = band.height < 12 ? (((x * 5) % 8) + 0.5) / 8 : 0.5;
    let [y, sum] = [band.y + band.height - 1, 0];
    for (const [shares, fill] of layers) {
      sum += Math.max(0, shares[x]);
      const top = band.y + band.height - Math.floor(Math.min(1, sum) * band.height + rounding);
      for (; y >= top; y--) pixels[y * width + x] = fill[+((x + y) % 6 < 2)];
    }
  }
}

export function fillBands(picture: Picture): void {
  const { surface, layout, scale, timeline } = picture;
  const image = new ImageData(scale.width - GUTTER, layout.height);
  const columns = new Columns(timeline, scale);
  const fills = fillsOf(picture);
  for (const band of layout.bands) {
    columns.measure(band.lanes);
    const layers = separate(columns, picture.shows("waits"));
    stack(
      image,
      band,
      layers.map((layer) => [columns.shares[layer], fills[layer]]),
    );
  }
  const sheet = new OffscreenCanvas(image.width, image.height);
  sheet.getContext("2d")?.putImageData(image, 0, 0);
  surface.context.imageSmoothingEnabled = false;
  surface.context.drawImage(sheet, GUTTER, 0);
}
