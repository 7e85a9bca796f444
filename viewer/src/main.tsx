// The page shows its one-page report at once. This adds the other views when the data is read.
import { render } from "preact";
import { App } from "./app";
import { linkEvidence } from "./frame/evidence";
import { Failure } from "./frame/guard";
import { takeHeading } from "./frame/report";
import { Run } from "./model/run";
import { Slice } from "./model/slice";
import { unpack } from "./model/unpack";

/** The first selection takes much longer than later ones, so one is made before the reader's. */
function warmUp(run: Run): void {
  const { metrics, threads, run: whole } = run.data;
  const span = { fromS: whole.fromS, toS: (whole.fromS + whole.toS) / 2 };
  const slice = new Slice(run, { span, ranks: `${threads.ranks[0]}`, threads: "" });
  if (metrics.length) slice.tally(metrics[0]);
}

async function start(root: HTMLElement, data: HTMLElement): Promise<void> {
  try {
    const run = new Run(await unpack(data.textContent));
    data.remove();
    linkEvidence(run);
    render(<App run={run} heading={takeHeading()} />, root);
    requestAnimationFrame(() => setTimeout(warmUp, 0, run));
  } catch (error) {
    render(<Failure what="The interactive views could not be opened" error={error} />, root);
  }
}

const root = document.getElementById("explorer");
const data = document.getElementById("run-data");
if (root && data) void start(root, data);
