/** The ways to colour the bucket map. A cell also says in text what its colour means. */
import type { GroupState } from "anyshape";
import { time } from "../format.js";
import type { Colouring } from "../state/view.js";
import { colourAt, type LegendItem } from "./chart.js";
import { distinguish } from "./text.js";

export interface Palette {
  /** Null where the group lacks what is shown. */
  paint(group: GroupState): { fill: string; text: string } | null;
  legend: LegendItem[];
}

const MAX_NAMED_WINNERS = 8;
const mix = (colour: string, share: number) =>
  `color-mix(in srgb, ${colour} ${Math.round(100 * share)}%, var(--neutral))`;

function byWinner(groups: readonly GroupState[]): Palette {
  const counts = new Map<string, number>();
  for (const label of groups.flatMap(({ winner }) => winner?.label ?? [])) {
    counts.set(label, (counts.get(label) ?? 0) + 1);
  }
  const named = [...counts]
    .sort((a, b) => b[1] - a[1])
    .slice(0, MAX_NAMED_WINNERS)
    .map(([label]) => label);
  const keyOf = (label: string) => {
    const index = named.indexOf(label);
    return { fill: mix(colourAt(index), 0.6), text: index < 0 ? "other" : String.fromCharCode(65 + index) };
  };
  const brief = distinguish(named);
  const others = counts.size - named.length;
  return {
    paint: ({ winner }) => winner && keyOf(winner.label),
    legend: [
      ...named.map((label, index) => ({
        label: `${keyOf(label).text}: ${brief[index]}`,
        detail: label,
        fill: keyOf(label).fill,
      })),
      ...(others > 0 ? [{ label: `${others} other winners`, fill: keyOf("").fill }] : []),
    ],
  };
}

/** Above 1 where anyshape's own kernels are faster. */
export const speedup = ({ own_us, cudnn_us }: GroupState) => (own_us && cudnn_us ? cudnn_us / own_us : null);

function byCudnn(): Palette {
  const fillOf = (ratio: number) =>
    mix(ratio > 1 ? "var(--c0)" : "var(--c1)", 0.75 * Math.min(Math.abs(Math.log2(ratio)) / 4, 1) ** 0.6);
  const steps = {
    "cuDNN 4× faster": 0.25,
    "cuDNN 1.5×": 1 / 1.5,
    even: 1,
    "anyshape 1.5×": 1.5,
    "4×": 4,
    "16× faster": 16,
  };
  return {
    paint(group) {
      const ratio = speedup(group);
      return ratio === null ? null : { fill: fillOf(ratio), text: `${ratio.toFixed(2)}×` };
    },
    legend: Object.entries(steps).map(([label, ratio]) => ({ label, fill: fillOf(ratio) })),
  };
}

function byTime(groups: readonly GroupState[]): Palette {
  const times = groups.flatMap(({ us }) => us ?? []).sort((a, b) => a - b);
  const [low = 1, high = 1] = [times[0], times.at(-1)];
  const fillOf = (us: number) =>
    mix("var(--c0)", 0.08 + (0.67 * Math.log(us / low)) / (Math.log(high / low) || 1));
  const steps =
    times.length > 0 ? [...new Set([low, Math.sqrt(low * high), high].map((us) => +us.toFixed(3)))] : [];
  return {
    paint: ({ us }) => (us === null ? null : { fill: fillOf(us), text: "" }),
    legend: steps.map((us) => ({ label: time(us), fill: fillOf(us) })),
  };
}

export const PALETTES: Record<Colouring, (groups: readonly GroupState[]) => Palette> = {
  winner: byWinner,
  cudnn: byCudnn,
  time: byTime,
};
