/** Each changed time: how long it was, and by how much it moved. */
import type { Change } from "anyshape";
import { short } from "../format.js";
import { Axes, legend, linearScale, logScale } from "./chart.js";

const PLOT_PX = 220;

export function ChangeScatter({ width, changes }: { width: number; changes: readonly Change[] }) {
  const points = changes.flatMap(({ before_us, percent }) =>
    before_us && percent !== null ? [{ us: before_us, percent }] : [],
  );
  if (points.length === 0) {
    return <p class="note">No time differs where both plans have one.</p>;
  }
  const extent = (values: number[]) =>
    [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))] as const;
  const [low, high] = extent([-2, 2, ...points.map(({ percent }) => 1.1 * percent)]);
  const x = logScale(...extent(points.map(({ us }) => us)), [52, width - 20]);
  const y = linearScale(low, high, [PLOT_PX - 34, 22], 20);
  // A set, as a large plan puts thousands of points on the same pixels.
  const dots = (sign: number) => {
    const chosen = points.filter(({ percent }) => Math.sign(percent) === sign);
    return [
      ...new Set(chosen.map(({ us, percent }) => `M${Math.round(x.at(us))} ${Math.round(y.at(percent))}h0`)),
    ].join("");
  };
  const items = [
    { label: "slower", fill: "var(--c1)" },
    { label: "faster", fill: "var(--c0)" },
  ];
  const key = legend(items, width, PLOT_PX - 12);
  return (
    <svg width={width} height={key.bottom} role="img" aria-label={`${points.length} changed times`}>
      <Axes
        x={x}
        y={y}
        xTitle="µs before"
        yTitle="change"
        xText={short}
        yText={(tick) => `${tick > 0 ? "+" : ""}${tick}%`}
      />
      <path class="roof" d={`M${x.range[0]} ${y.at(0)}H${x.range[1]}`} />
      <path class="dots" d={dots(1)} style={{ stroke: "var(--c1)" }} />
      <path class="dots" d={dots(-1)} style={{ stroke: "var(--c0)" }} />
      {key.marks}
    </svg>
  );
}
