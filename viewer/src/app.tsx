import "./parts/controls.css";
import type { JSX } from "preact";
import { useCallback, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { hashOf, placeOfUrl, selectionOf, type Place } from "./model/place";
import type { Run } from "./model/run";
import { Slice } from "./model/slice";
import { VIEWS } from "./views";
import type { ViewProps } from "./views/view";

function usePlace(): [Place, ViewProps["go"]] {
  const [place, setPlace] = useState(placeOfUrl);
  useLayoutEffect(() => addEventListener("hashchange", () => setPlace(placeOfUrl())), []);
  const go = useCallback((changes: Place, isPassing = false) => {
    const hash = hashOf({ ...placeOfUrl(), ...changes });
    if (isPassing) history.replaceState(null, "", hash);
    else history.pushState(null, "", hash);
    setPlace(placeOfUrl());
  }, []);
  return [place, go];
}

export function App({ run }: { run: Run }): JSX.Element {
  const [place, go] = usePlace();
  const { from, to, ranks, threads } = place;
  const slice = useMemo(
    () => new Slice(run, selectionOf({ from, to, ranks, threads })),
    [run, from, to, ranks, threads],
  );
  const views = useMemo(() => VIEWS.filter((view) => view.suits(run)), [run]);
  const view = views.find(({ key }) => key === place.view);
  useLayoutEffect(() => {
    for (const element of document.querySelectorAll<HTMLElement>("main, footer"))
      element.hidden = !!view;
  }, [view]);
  return (
    <>
      <div role="tablist" aria-label="Views">
        {[{ key: "", title: "Report" }, ...views].map(({ key, title }) => (
          <button
            key={key}
            role="tab"
            aria-selected={key === (view?.key ?? "")}
            onClick={() => go({ view: key })}
          >
            {title}
          </button>
        ))}
      </div>
      {view && <view.Component key={view.key} run={run} slice={slice} place={place} go={go} />}
    </>
  );
}
