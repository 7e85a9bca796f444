import type { View } from "./view";

/** In the order of their tabs, after the one-page report. */
export const VIEWS: View[] = [];
