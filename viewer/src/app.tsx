import "./frame/frame.css";
import "./parts/controls.css";
import type { JSX } from "preact";
import { useCallback, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Guard } from "./frame/guard";
import { Keys } from "./frame/keys";
import { Chapters, useReport, type Heading } from "./frame/report";
import { SelectionBar } from "./frame/selection-bar";
import { Tabs } from "./frame/tabs";
import { ThemeSwitch } from "./frame/theme";
import { hashOf, placeOfUrl, selectionOf, type Place } from "./model/place";
import type { Run } from "./model/run";
import { Slice } from "./model/slice";
import { viewsOf } from "./parts/link";
import { hideTip } from "./parts/tip";
import type { ViewProps } from "./views/view";

function usePlace(): [Place, ViewProps["go"]] {
  const [place, setPlace] = useState(placeOfUrl);
  useLayoutEffect(() => addEventListener("hashchange", () => setPlace(placeOfUrl())), []);
  const go = useCallback((changes: Place, isPassing = false) => {
    const hash = hashOf({ ...placeOfUrl(), ...changes });
    if (hash === hashOf(placeOfUrl())) return;
    if (isPassing) history.replaceState(null, "", hash);
    else history.pushState(null, "", hash);
    setPlace(placeOfUrl());
  }, []);
  return [place, go];
}

/** Keeps --header-height true, for what must stay clear of the header. */
function useHeader() {
  const header = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    const { style } = document.documentElement;
    const measure = () => style.setProperty("--header-height", `${header.current?.offsetHeight}px`);
    if (header.current) new ResizeObserver(measure).observe(header.current);
  }, []);
  return header;
}

export function App({ run, heading }: { run: Run; heading: Heading }): JSX.Element {
  const [place, go] = usePlace();
  const { from, to, ranks, threads } = place;
  const slice = useMemo(
    () => new Slice(run, selectionOf({ from, to, ranks, threads }, run.data.run)),
    [run, from, to, ranks, threads],
  );
  const views = useMemo(() => viewsOf(run), [run]);
  const view = views.find(({ key }) => key === place.view);
  const props = { run, slice, place, go };
  useReport(view?.key, place.chapter);
  useLayoutEffect(hideTip, [view]);
  return (
    <>
      <header class="frame" ref={useHeader()}>
        <div class="frame-top">
          <b>assay</b>
          <span title={heading.subject}>{heading.subject}</span>
          <Tabs views={views} chosen={view?.key ?? ""} go={go} />
          <ThemeSwitch />
          <Keys />
        </div>
        <Guard place={place}>
          {view ? <SelectionBar {...props} /> : <Chapters heading={heading} {...props} />}
        </Guard>
      </header>
      {view && (
        <div key={view.key} class="frame-view" role="tabpanel" aria-label={view.title}>
          <Guard place={place}>
            <view.Component {...props} />
          </Guard>
        </div>
      )}
    </>
  );
}
