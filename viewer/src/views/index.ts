import { flameView } from "./code/flame";
import { functionsView } from "./code/functions";
import { loopsView } from "./code/loops";
import { sourceView } from "./code/source";
import { treeView } from "./code/tree";
import { cubeView } from "./cube";
import { heapView } from "./heap";
import { matrixView } from "./matrix";
import { time } from "./time";
import { timelineView } from "./timeline";
import type { View } from "./view";

/** In the order of their tabs, after the one-page report. */
export const VIEWS: View[] = [
  time,
  sourceView,
  flameView,
  treeView,
  functionsView,
  loopsView,
  cubeView,
  matrixView,
  heapView,
  timelineView,
];
