import type { JSX } from "preact";
import { useTheme } from "../parts/canvas";

/** The page follows the system until this is pressed. The choice is the reader's, so no URL has it. */
export function ThemeSwitch(): JSX.Element {
  useTheme();
  const root = document.documentElement;
  const other = getComputedStyle(root).colorScheme === "dark" ? "light" : "dark";
  const label = `Switch to ${other} colours`;
  return (
    <button aria-label={label} title={label} onClick={() => (root.dataset.theme = other)}>
      <i class="frame-theme" />
    </button>
  );
}
