// The one-page report is in the page already. This shows it as the first view.
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { hashOf, isNarrowed, WHOLE_RUN } from "../model/place";
import type { ViewProps } from "../views/view";

export interface Heading {
  subject: string;
  /** The page was made of some ranks or a window of time. */
  isOfPart: boolean;
  chapters: { id: string; title: string }[];
}

/** Takes away the header that a page has without its script. */
export function takeHeading(): Heading {
  const header = document.querySelector("header");
  header?.remove();
  return {
    subject: header?.querySelector("span")?.textContent ?? "",
    isOfPart: !!header?.matches(".part"),
    chapters: Array.from(header?.querySelectorAll("a") ?? [], (link) => ({
      id: link.hash.slice(1),
      title: link.text,
    })),
  };
}

function showChapter(id = ""): void {
  document.getElementById(id)?.scrollIntoView();
}

/** Hides the report while a view is open, and returns to where the reader left it. */
export function useReport(view: string | undefined, chapter: string | undefined): void {
  const left = useRef<number>();
  useLayoutEffect(() => {
    history.scrollRestoration = "manual";
    for (const element of document.querySelectorAll<HTMLElement>("body > :is(main, footer)"))
      element.hidden = !!view;
    if (view) return scrollTo(0, 0);
    if (left.current !== undefined) scrollTo(0, left.current);
    const remember = () => (left.current = scrollY);
    addEventListener("scroll", remember);
    return () => removeEventListener("scroll", remember);
  }, [view]);
  useLayoutEffect(() => {
    if (!view) showChapter(chapter);
    // Not upon a change of view, which keeps the very spot.
  }, [chapter]);
}

export function Chapters({
  heading,
  slice,
  place,
  go,
}: ViewProps & { heading: Heading }): JSX.Element {
  return (
    <div class="frame-bar">
      <nav aria-label="Chapters">
        {heading.chapters.map(({ id, title }) => (
          <a key={id} href={hashOf({ ...place, chapter: id })} onClick={() => showChapter(id)}>
            {title}
          </a>
        ))}
      </nav>
      {isNarrowed(slice.selection) && (
        <>
          <span role="note">
            The report is of {heading.isOfPart ? "all that this page holds" : "the whole run"}, not
            of the selection.
          </span>
          <button onClick={() => go(WHOLE_RUN)}>Reset</button>
        </>
      )}
    </div>
  );
}
