// The page shows its one-page report at once. This adds the other views when the data is read.
import { render } from "preact";
import { App } from "./app";
import { linkEvidence } from "./frame/evidence";
import { Failure } from "./frame/guard";
import { takeHeading } from "./frame/report";
import { Run } from "./model/run";
import { unpack } from "./model/unpack";

async function start(root: HTMLElement, data: HTMLElement): Promise<void> {
  try {
    const run = new Run(await unpack(data.textContent));
    data.remove();
    linkEvidence(run);
    render(<App run={run} heading={takeHeading()} />, root);
  } catch (error) {
    render(<Failure what="The interactive views could not be opened" error={error} />, root);
  }
}

const root = document.getElementById("explorer");
const data = document.getElementById("run-data");
if (root && data) void start(root, data);
