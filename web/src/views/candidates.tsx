/** Why a layer runs the kernel that it does in a group. */
import type { Candidates, Device, Outline } from "anyshape";
import { CandidateBars } from "../charts/candidate-bars.js";
import { Chart } from "../charts/chart.js";
import { Roofline } from "../charts/roofline.js";
import type { PlanFile } from "../core/service.js";
import { assignments, byteSize, layerName, metric, percent, time } from "../format.js";
import { Facts } from "../parts/card.js";
import { withoutOffset } from "../state/streams.js";
import { deviceIndex } from "./plan-bar.js";

/** Why a kernel can beat the floor, which assumes nominal rates and that each byte comes from memory once. */
function explainFloor(work: Candidates, target: Device["target"], bestUs: number): string {
  if (work.bytes / target.bytes_per_us <= bestUs) {
    return "The device ran above its nominal rate, or the kernel does less arithmetic than the direct method.";
  }
  return work.bytes <= target.cache_bytes
    ? `The floor assumes that every byte moves to or from memory, but these fit in the ${byteSize(target.cache_bytes)} cache, which is faster.`
    : "The floor assumes that every byte moves to or from memory, but some stay in the cache or are never read.";
}

function RooflineCard({ plan, work }: { plan: PlanFile; work: Candidates }) {
  const { devices, layers } = plan.summary;
  const target = devices[deviceIndex(plan)]?.target;
  const flopsPerUs = target?.flops_per_us[layers[work.layer]?.precision ?? "f32"];
  const bestUs = work.candidates.find(({ wins }) => wins)?.us;
  if (!target || !flopsPerUs || !bestUs) {
    return null;
  }
  const floorUs = work.floor_us ?? 0;
  const draw = (width: number) =>
    work.flops > 0 && work.bytes > 0 ? (
      <Roofline width={width} work={work} flopsPerUs={flopsPerUs} bytesPerUs={target.bytes_per_us} />
    ) : (
      <p class="note">This layer only moves data, at {metric((1e6 * work.bytes) / bestUs, "B/s")}.</p>
    );
  return (
    <Chart
      title="Roofline"
      note="at nominal rates"
      caption="at the group's samples and nominal rates"
      draw={draw}
    >
      <Facts
        facts={[
          ["Work", `${metric(work.flops, "FLOP")} on ${byteSize(work.bytes)}`],
          ["Floor", `${time(work.floor_us)}, ${percent(floorUs / bestUs)} of the best time`],
        ]}
      />
      {floorUs > bestUs && <p class="note">{explainFloor(work, target, bestUs)}</p>}
    </Chart>
  );
}

/** Null if the call runs the group's winner, or there is none. */
function describeStandIn(
  work: Candidates,
  { focus, runs, group_id, unplanned, sizes }: Outline,
): string | null {
  const winner = work.candidates.find(({ wins }) => wins);
  const running = runs === "cudnn" ? focus?.winner?.label : focus?.label;
  if (!winner || !focus || group_id !== work.group_id) {
    return null;
  }
  if (runs === "nothing") {
    return `At ${assignments(sizes)} the call has no results, so nothing runs.`;
  }
  const reason = unplanned ?? "the fastest is not offered for this call";
  return running === winner.label && focus.measured
    ? null
    : `These times do not apply to the sizes ${assignments(sizes)}, as ${reason}. What runs is ${running}.`;
}

interface CandidatesPanelProps {
  plan: PlanFile;
  work: Candidates;
  explanation: Outline;
}

export function CandidatesPanel({ plan, work, explanation }: CandidatesPanelProps) {
  const { candidates, samples } = work;
  const standIn = describeStandIn(work, explanation);
  const reason =
    samples.length === 0 ? "No size within the plan's ranges falls in this group" : "Nothing was timed here";
  const draw = (width: number) =>
    candidates.length > 0 ? (
      <CandidateBars width={width} candidates={candidates} isInUse={standIn === null} />
    ) : (
      <p class="note">{reason}, so the cost model chooses.</p>
    );
  const name = layerName(work.layer, plan.summary.layers[work.layer]?.name);
  return (
    <div class="pair candidates">
      <Chart title="Candidates" note={`${name} in group ${work.group_id}`} draw={draw}>
        {standIn && <p class="callout">{standIn}</p>}
        {candidates.length > 0 && (
          <p class="note">
            Means of the times at{" "}
            {samples.map((sizes) => assignments(withoutOffset(plan.summary, sizes))).join(" and at ")}.
          </p>
        )}
      </Chart>
      <RooflineCard plan={plan} work={work} />
    </div>
  );
}
