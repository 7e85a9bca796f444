import type { JSX } from "preact";
import type { View, ViewProps } from "../views/view";
import { usePageKeys } from "./keys";

const DIGITS = [..."1234567890"];

interface Props extends Pick<ViewProps, "go"> {
  views: View[];
  chosen: string;
}

export function Tabs({ views, chosen, go }: Props): JSX.Element {
  const tabs = [{ key: "", title: "Report" }, ...views];
  const open = (at: number) => tabs[at] && go({ view: tabs[at].key, chapter: "" });
  usePageKeys((key) => open(DIGITS.indexOf(key)));

  function step(event: JSX.TargetedKeyboardEvent<HTMLElement>): void {
    const at = tabs.findIndex(({ key }) => key === chosen);
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
    if (to === undefined || event.altKey) return;
    event.preventDefault();
    const next = (to + tabs.length) % tabs.length;
    open(next);
    (event.currentTarget.children[next] as HTMLElement).focus();
  }

  return (
    <div class="frame-tabs" role="tablist" aria-label="Views" onKeyDown={step}>
      {tabs.map(({ key, title }, at) => (
        <button
          key={key}
          role="tab"
          aria-selected={key === chosen}
          aria-keyshortcuts={DIGITS[at]}
          tabIndex={key === chosen ? 0 : -1}
          onClick={() => open(at)}
        >
          {title}
        </button>
      ))}
    </div>
  );
}
