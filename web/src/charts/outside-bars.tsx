/** The calls of a trace that a plan does not cover, by axis. */
import type { Coverage, PlanSummary } from "anyshape";
import { counted, percent } from "../format.js";
import { clip } from "./text.js";

const ROW_PX = 18;
const BAR_PX = 64;

export function outsideParts({ outside_axes }: Coverage, ranges: PlanSummary["ranges"]) {
  return outside_axes
    .flatMap(({ axis, below_calls, above_calls }) => [
      { label: `${axis} below ${ranges[axis]?.min}`, calls: below_calls },
      { label: `${axis} above ${ranges[axis]?.max}`, calls: above_calls },
    ])
    .filter(({ calls }) => calls > 0);
}

export function outsideBars(
  coverage: Coverage | undefined,
  ranges: PlanSummary["ranges"],
  width: number,
  top: number,
) {
  if (!coverage?.outside_calls) {
    return { marks: null, bottom: top };
  }
  const parts = outsideParts(coverage, ranges);
  const marks = (
    <g class="outside" transform={`translate(0 ${top + ROW_PX})`}>
      <text class="strong bad">
        In no cell: {percent(coverage.outside_calls / coverage.calls)} of calls are outside the ranges
      </text>
      {parts.map(({ label, calls }, index) => (
        <g key={label} transform={`translate(0 ${(index + 1) * ROW_PX})`}>
          <rect
            class="peer"
            y={-9}
            width={Math.max((BAR_PX * calls) / coverage.outside_calls, 2)}
            height={10}
            rx={2}
          />
          <text x={BAR_PX + 8}>
            {clip(
              `${label}: ${counted(calls, "call")}, ${percent(calls / coverage.calls)}`,
              width - BAR_PX - 8,
            )}
          </text>
        </g>
      ))}
    </g>
  );
  return { marks, bottom: top + (parts.length + 1) * ROW_PX + 6 };
}
