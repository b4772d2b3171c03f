/** Every candidate of a layer in a group, the fastest first, and why each loser lost. */
import type { Candidate } from "anyshape";
import { signed, time } from "../format.js";
import { distinguish, wrap } from "./text.js";

const LINE_PX = 14;
const BAR_PX = 9;
const FIGURES_PX = 190;
/** One very slow candidate must not flatten the rest, so bars end at this multiple of the best time. */
const MAX_RATIO = 5;

export function rank(candidates: readonly Candidate[]): Candidate[] {
  return candidates.toSorted((a, b) => (a.us ?? Number.MAX_VALUE) - (b.us ?? Number.MAX_VALUE));
}

function verdict(candidate: Candidate, bestUs: number, isInUse: boolean): string {
  if (candidate.us === null) {
    return `failed: ${candidate.failure}`;
  }
  const loss = `${signed(100 * (candidate.us / bestUs - 1))} ${candidate.within_noise ? "within noise" : "slower"}`;
  const lead = isInUse ? "wins" : "fastest when timed";
  return candidate.wins ? lead : loss;
}

function describe({ label, us, sample_us, spread_us }: Candidate): string {
  return us === null
    ? label
    : `${label}\nAt the samples: ${sample_us.map(time).join(", ")}. Spread: ${time(spread_us)}.`;
}

interface CandidateBarsProps {
  width: number;
  candidates: readonly Candidate[];
  /** The call on show runs the fastest. */
  isInUse: boolean;
}

export function CandidateBars({ width, candidates, isInUse }: CandidateBarsProps) {
  const ranked = rank(candidates);
  const bestUs = ranked[0]?.us ?? 1;
  const topUs = Math.min(ranked.findLast(({ us }) => us !== null)?.us ?? 1, MAX_RATIO * bestUs);
  const plotPx = width - FIGURES_PX;
  const at = (us: number) => Math.min(Math.max(us / topUs, 0), 1) * plotPx;
  const names = distinguish(ranked.map(({ label }) => label));
  let bottom = 0;
  const rows = ranked.map((candidate, index) => {
    const { us, spread_us, family, offered } = candidate;
    const wins = candidate.wins && isInUse;
    const label = wrap(
      `${names[index]}${offered || family === "cudnn" ? "" : " (no longer offered)"}`,
      width,
    );
    const lines = us === null ? [...label, ...wrap(verdict(candidate, bestUs, isInUse), width)] : label;
    const top = bottom;
    const barY = lines.length * LINE_PX + 2;
    bottom += barY + (us === null ? 4 : BAR_PX + 9);
    return (
      <g key={index} class="candidate" transform={`translate(0 ${top})`}>
        <title>{describe(candidate)}</title>
        {lines.map((line, row) => (
          <text
            key={row}
            y={(row + 1) * LINE_PX - 3}
            class={row >= label.length ? "bad" : wins ? "" : "soft"}
          >
            {line}
          </text>
        ))}
        {us !== null && (
          <g transform={`translate(0 ${barY})`}>
            <rect
              class={wins ? "winner" : family === "cudnn" ? "peer" : "loser"}
              width={at(us)}
              height={BAR_PX}
              rx={2}
            />
            <path class="whisker" d={`M${at(us - spread_us / 2)} ${BAR_PX / 2}H${at(us + spread_us / 2)}`} />
            {us > topUs && <path class="break" d={`M${plotPx - 14} -1l-4 11m9 -11l-4 11`} />}
            <text class={wins ? "end strong" : "end"} x={plotPx + 62} y={BAR_PX}>
              {time(us)}
            </text>
            <text class={wins ? "good strong" : "soft"} x={plotPx + 70} y={BAR_PX}>
              {verdict(candidate, bestUs, isInUse)}
            </text>
          </g>
        )}
      </g>
    );
  });
  return (
    <svg width={width} height={bottom} role="img" aria-label={`Times of ${ranked.length} candidates`}>
      {rows}
    </svg>
  );
}
