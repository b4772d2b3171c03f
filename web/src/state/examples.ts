/** What the page offers when the user has no file. */
import type { PlanSummary } from "anyshape";
import { isModelAxis } from "./items.js";

const URLS = import.meta.glob<string>("../../examples/*.plan.json", {
  query: "?url",
  import: "default",
  eager: true,
});

export const DEFAULT_EXAMPLE = "mobilenetv3.plan.json";
/** Addresses by file name. */
export const EXAMPLES = new Map(
  Object.entries(URLS).map(([path, url]) => [path.slice(path.lastIndexOf("/") + 1), url]),
);

const SYNTHETIC_CALLS = 5000;

/** Seeded sizes within the plan's ranges, as CSV: most are small, and a second crowd is large. */
export function syntheticTrace(summary: PlanSummary): string {
  const ranges = Object.fromEntries(
    Object.entries(summary.ranges).filter(([axis]) => isModelAxis(summary, axis)),
  );
  let state = 1;
  const uniform = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
  const row = () => {
    const [centre, width] = uniform() < 0.7 ? [0.3, 0.6] : [0.75, 0.5];
    const place = () => centre + width * ((uniform() + uniform() + uniform()) / 3 - 0.5);
    return Object.values(ranges).map(({ min, max }) => Math.round(min + (max - min) * place()));
  };
  const header = Object.keys(ranges).map((axis) => `"${axis.replaceAll('"', '""')}"`);
  return [header, ...Array.from({ length: SYNTHETIC_CALLS }, row)].join("\n");
}

export const UPDATE_PLAN_EXAMPLE = `{
  "plan": [
    {
      "op": "conv_forward",
      "updates": {
        "x": {"kind": "input", "index": 0},
        "size": {"kind": "list", "items": [
          {"kind": "input", "index": 1},
          {"kind": "input", "index": 2}
        ]},
        "groups": {"kind": "constant", "value": 1},
        "bias": {"kind": "none"}
      }
    }
  ],
  "inputs": ["image", 480, 613]
}
`;
