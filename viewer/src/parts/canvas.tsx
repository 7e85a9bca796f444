import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

export interface Surface {
  /** Scaled so that a unit is a CSS pixel. */
  context: CanvasRenderingContext2D;
  width: number;
  height: number;
  /** The value of one of the style sheet's colours, such as "mpi" or "ink". */
  colour(name: string): string;
}

type Props = Omit<JSX.CanvasHTMLAttributes<HTMLCanvasElement>, "height"> & {
  height: number;
  label: string;
  /** Called again when it changes, and when the width or the theme does. */
  draw(surface: Surface): void;
};

export function coloursOf(element: Element): (name: string) => string {
  const style = getComputedStyle(element);
  const known: Record<string, string> = {};
  return (name) => (known[name] ??= style.getPropertyValue(`--${name}`).trim());
}

/** Changes whenever the colours do. */
export function useTheme(): number {
  const [count, setCount] = useState(0);
  useLayoutEffect(() => {
    const change = (): void => setCount((last) => last + 1);
    const system = matchMedia("(prefers-color-scheme: dark)");
    const chosen = new MutationObserver(change);
    system.addEventListener("change", change);
    chosen.observe(document.documentElement, { attributeFilter: ["data-theme"] });
    return () => {
      system.removeEventListener("change", change);
      chosen.disconnect();
    };
  }, []);
  return count;
}

export function useWidth(element: { current: Element | null }): number {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const { current } = element;
    if (!current) return;
    const observer = new ResizeObserver(() => setWidth(current.clientWidth));
    observer.observe(current);
    setWidth(current.clientWidth);
    return () => observer.disconnect();
  }, [element]);
  return width;
}

/** As wide as its parent. */
export function Canvas({ height, label, draw, ...rest }: Props): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  const width = useWidth(canvas);
  const theme = useTheme();
  useLayoutEffect(() => {
    const context = canvas.current?.getContext("2d");
    if (!context || !width) return;
    context.canvas.width = Math.round(width * devicePixelRatio);
    context.canvas.height = Math.round(height * devicePixelRatio);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `12px ${getComputedStyle(context.canvas).fontFamily}`;
    context.textBaseline = "middle";
    draw({ context, width, height, colour: coloursOf(context.canvas) });
  }, [draw, width, height, theme]);
  return (
    <canvas
      ref={canvas}
      role="img"
      aria-label={label}
      style={{ display: "block", width: "100%", height }}
      {...rest}
    />
  );
}
