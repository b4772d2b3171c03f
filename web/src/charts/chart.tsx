/** What the charts share: a frame that knows its width and exports itself, axes, legends and colours. */
import { type ComponentChildren, render } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { downloadSvg } from "../export.js";
import { Card } from "../parts/card.js";
import { clip, textPx } from "./text.js";

const LEGEND_ROW_PX = 20;
const COLOUR_COUNT = 8;

export function useWidth() {
  const box = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const element = box.current as HTMLDivElement;
    const observer = new ResizeObserver(() => setWidth(element.clientWidth));
    observer.observe(element);
    setWidth(element.clientWidth);
    return () => observer.disconnect();
  }, []);
  return { box, width };
}

interface ChartProps {
  title: string;
  note?: string | undefined;
  /** For the export. By default, the note. */
  caption?: string;
  tools?: ComponentChildren;
  /** Gives an svg element, or text where there is nothing to draw. */
  draw(width: number): ComponentChildren;
  /** For the export, where the page shows only a part. */
  drawWhole?(): ComponentChildren;
  children?: ComponentChildren;
}

export function Chart({ title, note, caption = note, tools, draw, drawWhole, children }: ChartProps) {
  const { box, width } = useWidth();
  const save = () => {
    const frame = box.current as HTMLDivElement;
    // Inside the frame, so that the style sheet applies to it.
    const spare = frame.appendChild(document.createElement("div"));
    render(drawWhole?.(), spare);
    const chart = (drawWhole ? spare : frame).querySelector("svg");
    if (chart) {
      downloadSvg(title.toLowerCase().replaceAll(" ", "-"), chart, caption ? `${title}: ${caption}` : title);
    }
    render(null, spare);
    spare.remove();
  };
  const allTools = (
    <>
      {tools}
      <button type="button" class="quiet save-svg" aria-label={`Export ${title} as SVG`} onClick={save}>
        SVG
      </button>
    </>
  );
  return (
    <Card title={title} note={note} tools={allTools}>
      <div ref={box} class="chart">
        {width > 0 && draw(width)}
      </div>
      {children}
    </Card>
  );
}

/** Past the colours that can be told apart comes grey. */
export const colourAt = (index: number) =>
  index >= 0 && index < COLOUR_COUNT ? `var(--c${index})` : "var(--other)";

export interface LegendItem {
  label: string;
  fill: string;
  /** The tooltip, where it says more than the label. */
  detail?: string;
}

/** Lays the items out in rows. */
export function legend(items: readonly LegendItem[], width: number, top: number) {
  let x = 0;
  let row = 0;
  const marks = items.map(({ label, fill, detail }) => {
    const text = clip(label, width - 18);
    const itemWidth = 16 + textPx(text);
    if (x > 0 && x + itemWidth > width) {
      x = 0;
      row++;
    }
    const place = `translate(${x} ${top + row * LEGEND_ROW_PX})`;
    x += itemWidth + 16;
    return (
      <g key={label} transform={place}>
        <title>{detail ?? label}</title>
        <rect class="key" x={0.5} width={11} height={11} rx={2} style={{ fill }} />
        <text x={16} y={9.5} class="soft">
          {text}
        </text>
      </g>
    );
  });
  return { marks, bottom: top + (row + 1) * LEGEND_ROW_PX - 4 };
}

export interface Scale {
  at(value: number): number;
  ticks: number[];
  range: readonly [number, number];
}

export function linearScale(low: number, high: number, range: Scale["range"], tickPx = 80): Scale {
  const span = high - low || 1;
  const rough = Math.max((span * tickPx) / Math.max(Math.abs(range[1] - range[0]), tickPx), 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10) * power;
  const first = Math.ceil(low / step);
  return {
    at: (value) => range[0] + ((value - low) / span) * (range[1] - range[0]),
    ticks: Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step),
    range,
  };
}

/** Widened to whole powers of ten. */
export function logScale(low: number, high: number, range: Scale["range"]): Scale {
  const first = Math.floor(Math.log10(low));
  const decades = Math.max(Math.ceil(Math.log10(high)) - first, 1);
  return {
    at: (value) => range[0] + ((Math.log10(value) - first) / decades) * (range[1] - range[0]),
    ticks: Array.from({ length: decades + 1 }, (_, index) => 10 ** (first + index)),
    range,
  };
}

interface AxesProps {
  x: Scale;
  y: Scale;
  xTitle: string;
  yTitle: string;
  xText(tick: number): string;
  yText(tick: number): string;
}

/** Needs 34 pixels below the plot and 20 above. */
export function Axes({ x, y, xTitle, yTitle, xText, yText }: AxesProps) {
  const [left, right] = x.range;
  const [bottom] = y.range;
  return (
    <g class="soft">
      {y.ticks.map((tick) => (
        <g key={tick} transform={`translate(0 ${y.at(tick)})`}>
          <line class="rule" x1={left} x2={right} />
          <text class="end" x={left - 6} y={4}>
            {yText(tick)}
          </text>
        </g>
      ))}
      {x.ticks.map((tick) => (
        <g key={tick} transform={`translate(${x.at(tick)} ${bottom})`}>
          <line class="rule" y2={4} />
          <text class="middle" y={16}>
            {xText(tick)}
          </text>
        </g>
      ))}
      <text class="end" x={right} y={bottom + 31}>
        {xTitle} →
      </text>
      <text y={10}>↑ {yTitle}</text>
    </g>
  );
}
