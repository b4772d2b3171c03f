/** A layer's candidates under the device's nominal rates of memory and arithmetic. */
import type { Candidates } from "anyshape";
import { compact, metric, short, time } from "../format.js";
import { rank } from "./candidate-bars.js";
import { Axes, logScale } from "./chart.js";

const HEIGHT_PX = 232;

interface RooflineProps {
  width: number;
  /** With FLOPs, bytes and a winner. */
  work: Candidates;
  flopsPerUs: number;
  bytesPerUs: number;
}

export function Roofline({ width, work, flopsPerUs, bytesPerUs }: RooflineProps) {
  const points = rank(work.candidates).flatMap((candidate) =>
    candidate.us ? [{ ...candidate, rate: (1e6 * work.flops) / candidate.us }] : [],
  );
  const [peak, bandwidth] = [1e6 * flopsPerUs, 1e6 * bytesPerUs];
  const intensity = work.flops / work.bytes;
  const ridge = peak / bandwidth;
  const best = points[0]?.rate ?? peak;
  const x = logScale(Math.min(intensity, ridge / 5) / 2, Math.max(intensity, ridge) * 2, [44, width - 16]);
  const least = x.ticks[0] ?? 1;
  const low = Math.min(points.at(-1)?.rate ?? peak, least * bandwidth);
  const y = logScale(low, Math.max(peak, best), [HEIGHT_PX - 34, 22]);
  const roof = `M${x.at(least)} ${y.at(least * bandwidth)}L${x.at(ridge)} ${y.at(peak)}H${x.range[1]}`;
  const slope = Math.atan2(y.at(peak) - y.at(least * bandwidth), x.at(ridge) - x.at(least));
  const pointX = x.at(intensity);
  const isRight = pointX > width - 110;
  return (
    <svg
      width={width}
      height={HEIGHT_PX}
      role="img"
      aria-label={`Roofline: the fastest reaches ${metric(best, "FLOP/s")}`}
    >
      <path class="area" d={`${roof}V${y.range[0]}H${x.range[0]}z`} />
      <Axes
        x={x}
        y={y}
        xTitle="FLOP per byte"
        yTitle="FLOP/s"
        xText={(tick) => (tick < 1 ? short(tick) : compact(tick))}
        yText={(tick) => metric(tick, "")}
      />
      <path class="roof" d={roof} />
      <text class="end soft" x={x.range[1]} y={y.at(peak) - 6}>
        {metric(peak, "FLOP/s")}
      </text>
      <text
        class="soft"
        x={14}
        y={-6}
        transform={`translate(${x.at(least)} ${y.at(least * bandwidth)}) rotate(${(slope * 180) / Math.PI})`}
      >
        {metric(bandwidth, "B/s")}
      </text>
      <path class="guide" d={`M${pointX} ${y.range[0]}V${y.at(Math.min(peak, intensity * bandwidth))}`} />
      {points.toReversed().map(({ rate, wins, family, label, us }, index) => (
        <circle
          key={index}
          class={wins ? "winner" : family === "cudnn" ? "peer" : "loser"}
          cx={pointX}
          cy={y.at(rate)}
          r={wins ? 5.5 : 3}
        >
          <title>{`${label}: ${time(us)}`}</title>
        </circle>
      ))}
      <text class={isRight ? "end strong" : "strong"} x={pointX + (isRight ? -10 : 10)} y={y.at(best) + 12}>
        {metric(best, "FLOP/s")}
      </text>
    </svg>
  );
}
