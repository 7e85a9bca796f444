// Colours the bands. Each column of pixels is a stack of the shares that it holds.
import { COMPUTE, MPI, MPI_WAIT, SYNC, SYNC_WAIT, UNRECORDED } from "../../model/timeline";
import { Columns } from "./columns";
import { GUTTER, type Band } from "./layout";
import type { Picture } from "./picture";

/** A fill has its second colour in diagonal stripes. */
type Fill = [plain: number, stripe: number];

const palette = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

/** As the four bytes of a pixel. */
function pixelOf(...colours: [colour: string, opacity: number][]): number {
  if (!palette) return 0;
  for (const [colour, opacity] of colours) {
    [palette.fillStyle, palette.globalAlpha] = [colour, opacity];
    palette.fillRect(0, 0, 1, 1);
  }
  return new Uint32Array(palette.getImageData(0, 0, 1, 1).data.buffer)[0];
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
  const [sums, tops] = [new Float64Array(width), new Int32Array(width)];
  const { height } = band;
  const foot = band.y + height - 1;
  for (const [shares, [plain, stripe]] of layers)
    for (let x = 0; x < width; x++) {
      // A thin band has few steps, so it rounds each column differently and is right on average.
      const rounding = height < 12 ? (((x * 5) % 8) + 0.5) / 8 : 0.5;
      sums[x] += Math.max(0, shares[x]);
      const top = Math.floor(Math.min(1, sums[x]) * height + rounding);
      for (let y = foot - tops[x]; y > foot - top; y--)
        pixels[y * width + x] = (x + y) % 6 < 2 ? stripe : plain;
      tops[x] = top;
    }
}

/** Gives, for each band, the share of compute in each column. */
export function fillBands(picture: Picture): Float64Array[] {
  const { surface, layout, scale, timeline } = picture;
  const image = new ImageData(scale.width - GUTTER, layout.height);
  const columns = new Columns(timeline, scale);
  const fills = fillsOf(picture);
  const compute = layout.bands.map((band) => {
    columns.measure(band.lanes);
    const layers = separate(columns, picture.shows("waits"));
    stack(
      image,
      band,
      layers.map((layer) => [columns.shares[layer], fills[layer]]),
    );
    return columns.shares[COMPUTE].slice();
  });
  const sheet = new OffscreenCanvas(image.width, image.height);
  sheet.getContext("2d")?.putImageData(image, 0, 0);
  surface.context.imageSmoothingEnabled = false;
  surface.context.drawImage(sheet, GUTTER, 0);
  return compute;
}
