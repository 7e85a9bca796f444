import type { ComponentChildren, JSX } from "preact";
import { useErrorBoundary, useLayoutEffect, useRef } from "preact/hooks";
import type { Place } from "../model/place";

export function Failure({ what, error }: { what: string; error: unknown }): JSX.Element {
  return (
    <p class="frame-failure" role="alert">
      <b>{what}.</b> <code>{String(error)}</code> The <a href="#">report</a> is whole. Try a newer
      browser, or make the page again with <code>assay report</code>.
    </p>
  );
}

/** Shows what went wrong in place of its children, and tries them again at the next place. */
export function Guard(props: { place: Place; children: ComponentChildren }): JSX.Element {
  const [error, forget] = useErrorBoundary((thrown) => console.error(thrown));
  const tried = useRef(props.place);
  useLayoutEffect(() => {
    if (error && tried.current !== props.place) forget();
    tried.current = props.place;
  });
  return error ? <Failure what="This could not be drawn" error={error} /> : <>{props.children}</>;
}
