/** A trace's calls by size, under bucket bounds that can be dragged. */
import type { Histogram, Score } from "anyshape";
import { compact, percent, whole } from "../format.js";
import { Axes, linearScale } from "./chart.js";
import { textPx } from "./text.js";

const HEIGHT_PX = 290;
const TOP_PX = 62;
const BAR_PX = 6;

interface BoundsHistogramProps {
  width: number;
  axis: string;
  histogram: Histogram;
  /** The axis reaches at least this far. It must not follow a drag, or the handle would run away. */
  extent: readonly number[];
  bounds: readonly number[];
  score: Score | undefined;
  onChange(bounds: number[]): void;
}

/** Joins the core's bins into bars that are a few pixels wide. Each holds the sizes up to its `top`. */
function barsOf({ values, calls, bin_width }: Histogram, sizesPerPx: number) {
  const step = Math.max(Math.ceil((BAR_PX * sizesPerPx) / Number(bin_width)), 1) * Number(bin_width);
  const bars = new Map<number, number>();
  values.forEach((value, index) => {
    const top = Math.ceil(Number(value) / step) * step;
    bars.set(top, (bars.get(top) ?? 0) + (calls[index] ?? 0));
  });
  return { step, bars: [...bars] };
}

export function BoundsHistogram({
  width,
  axis,
  histogram,
  extent,
  bounds,
  score,
  onChange,
}: BoundsHistogramProps) {
  const high = Math.ceil(1.04 * Math.max(Number(histogram.max), ...extent, 1));
  const x = linearScale(0, high, [44, width - 12]);
  const sizesPerPx = high / (x.range[1] - x.range[0]);
  const { step, bars } = barsOf(histogram, sizesPerPx);
  const y = linearScale(0, Math.max(...bars.map(([, calls]) => calls)), [HEIGHT_PX - 34, TOP_PX], 40);
  const at = (size: number) => x.at(Math.min(Math.max(size, 0), high));
  const outline = bars.map(([top, calls]) => {
    const [from, to] = [at(top - step), at(top)];
    return `M${from + 0.5} ${y.range[0]}V${Math.min(y.at(calls), y.range[0] - 1)}H${to - 0.5}V${y.range[0]}z`;
  });

  const sizeAt = (event: MouseEvent) => {
    const chart = (event.currentTarget as Element).closest("svg") as SVGSVGElement;
    const px = event.clientX - chart.getBoundingClientRect().left - x.range[0];
    return Math.min(Math.max(Math.round(px * sizesPerPx), 1), high);
  };
  const moveTo = (index: number, size: number) => {
    const [least, most] = [(bounds[index - 1] ?? 0) + 1, (bounds[index + 1] ?? Number.MAX_SAFE_INTEGER) - 1];
    onChange(bounds.with(index, Math.min(Math.max(size, least), most)));
  };
  const add = (size: number) => onChange([...new Set([...bounds, size])].sort((a, b) => a - b));
  const remove = (index: number) => bounds.length > 1 && onChange(bounds.toSpliced(index, 1));

  function press(event: KeyboardEvent, index: number, bound: number) {
    const direction = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
    if (direction) {
      event.preventDefault();
      moveTo(index, bound + direction * (event.shiftKey ? 1 : Math.ceil(high / 200)));
    } else if (event.key === "Delete" || event.key === "Backspace") {
      remove(index);
    }
  }

  const edges = [0, ...bounds, high].map(at);
  return (
    <svg width={width} height={HEIGHT_PX} class="histogram" aria-label={`Calls by ${axis}`}>
      {edges.slice(1).map((edge, index) => {
        const from = edges[index] ?? 0;
        const calls = score?.bucket_calls[index];
        return (
          <g key={index}>
            {index % 2 === 0 && (
              <rect class="area" x={from} y={40} width={Math.max(edge - from, 0)} height={y.range[0] - 40} />
            )}
            {calls !== undefined && edge - from > 40 && (
              <text
                class={index < bounds.length || calls === 0 ? "middle soft" : "middle bad"}
                x={(from + edge) / 2}
                y={54}
              >
                {percent(calls / histogram.total_calls)}
              </text>
            )}
          </g>
        );
      })}
      <Axes x={x} y={y} xTitle={axis} yTitle="calls" xText={compact} yText={compact} />
      <path class="bars" d={outline.join("")} />
      {/* biome-ignore lint/a11y/noStaticElementInteractions: the field of bounds does the same by keyboard */}
      <rect class="catcher" width={width} height={HEIGHT_PX} onDblClick={(event) => add(sizeAt(event))} />
      {bounds.map((bound, index) => {
        const isCrowded = index + 1 < bounds.length && (edges[index + 2] ?? 0) - at(bound) < 44;
        const text = isCrowded ? "" : compact(bound);
        const halfPx = textPx(text) / 2 + 6;
        return (
          <g
            key={index}
            class="handle"
            role="slider"
            tabindex={0}
            aria-label={`Bound ${index + 1}`}
            aria-valuemin={1}
            aria-valuemax={Math.max(high, bound)}
            aria-valuenow={bound}
            transform={`translate(${at(bound)} 18)`}
            onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
            onPointerMove={(event) =>
              event.currentTarget.hasPointerCapture(event.pointerId) && moveTo(index, sizeAt(event))
            }
            onDblClick={() => remove(index)}
            onKeyDown={(event) => press(event, index, bound)}
          >
            <title>{whole(bound)}</title>
            <rect class="catcher" x={-9} width={18} height={y.range[0] - 18} />
            <line y2={y.range[0] - 18} />
            <rect class="grip" x={-halfPx} width={2 * halfPx} height={20} rx={5} />
            <text class="middle strong" y={14}>
              {text}
            </text>
          </g>
        );
      })}
    </svg>
  );
}
