import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/** Hears the keys that are neither typed into a field nor taken by a view. */
export function usePageKeys(hear: (key: string) => void): void {
  useLayoutEffect(() => {
    const listen = (event: KeyboardEvent): void => {
      const isTyped = (event.target as Element).closest("input, select, textarea");
      if (isTyped || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey)
        return;
      hear(event.key);
    };
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  }, [hear]);
}

const KEYS = [
  ["1 to 9, 0", "Open the view of that tab"],
  ["Tab", "Go to the next control, chart or table"],
  ["← →", "On the tabs: the next view. On the strip of time: move the span"],
  ["Shift ← →", "On the strip of time: move the span's end"],
  ["Arrows, Enter", "In a table or graph: move, and choose"],
  ["Esc", "On the strip of time: select the whole run"],
  ["Alt ←", "Undo, as the browser's back button does"],
  ["?", "Show this list"],
];

export function Keys(): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const toggle = () => dialog.current?.[dialog.current.open ? "close" : "showModal"]();
  usePageKeys((key) => key === "?" && toggle());
  return (
    <>
      <button aria-label="Keys" title="Keys" onClick={toggle}>
        ?
      </button>
      <dialog ref={dialog} class="frame-keys" aria-label="Keys">
        <h3>Keys</h3>
        <table>
          {KEYS.map(([keys, meaning]) => (
            <tr key={keys}>
              <th>{keys}</th>
              <td>{meaning}</td>
            </tr>
          ))}
        </table>
        <button onClick={toggle}>Close</button>
      </dialog>
    </>
  );
}
