// The page shows its one-page report at once. This adds the other views when the data is read.
import { render } from "preact";
import { App } from "./app";
import { Run } from "./model/run";
import { unpack } from "./model/unpack";

async function start(root: HTMLElement, data: HTMLElement): Promise<void> {
  const run = new Run(await unpack(data.textContent));
  data.remove();
  render(<App run={run} />, root);
}

const root = document.getElementById("explorer");
const data = document.getElementById("run-data");
if (root && data) void start(root, data);
