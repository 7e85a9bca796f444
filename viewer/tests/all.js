// Runs every NAME.test.js in this one process, so that they share the browser and the runs.
import { readdirSync } from "node:fs";
import { test } from "node:test";

const files = readdirSync(new URL(".", import.meta.url)).filter((name) => /\.test\.js$/.test(name));
const loading = Promise.all(files.map((name) => import(`./${name}`)));
test("every file of tests loads", () => loading);
