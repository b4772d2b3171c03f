/** Why a layer runs the kernel that it does in a group. */
import type { Candidates } from "anyshape";
import { CandidateBars } from "../charts/candidate-bars.js";
import { Chart } from "../charts/chart.js";
import { Roofline } from "../charts/roofline.js";
import type { PlanFile } from "../core/service.js";
import { assignments, byteSize, metric, percent, time } from "../format.js";
import { Facts } from "../parts/card.js";
import { deviceIndex } from "./plan-bar.js";

function RooflineCard({ plan, work }: { plan: PlanFile; work: Candidates }) {
  const { devices, layers } = plan.summary;
  const target = devices[deviceIndex(plan)]?.target;
  const flopsPerUs = target?.flops_per_us[layers[work.layer]?.precision ?? "f32"];
  const bestUs = work.candidates.find(({ wins }) => wins)?.us;
  if (!target || !flopsPerUs || !bestUs) {
    return null;
  }
  const draw = (width: number) =>
    work.flops > 0 && work.bytes > 0 ? (
      <Roofline width={width} work={work} flopsPerUs={flopsPerUs} bytesPerUs={target.bytes_per_us} />
    ) : (
      <p class="note">This layer only moves data, at {metric((1e6 * work.bytes) / bestUs, "B/s")}.</p>
    );
  return (
    <Chart title="Roofline" note="at nominal rates" draw={draw}>
      <Facts
        facts={[
          ["Work", `${metric(work.flops, "FLOP")} on ${byteSize(work.bytes)}`],
          ["Floor", `${time(work.floor_us)}, ${percent((work.floor_us ?? 0) / bestUs)} of the winner's time`],
        ]}
      />
    </Chart>
  );
}

export function CandidatesPanel({ plan, work }: { plan: PlanFile; work: Candidates }) {
  const { candidates, samples } = work;
  const reason =
    samples.length === 0 ? "No size within the plan's ranges falls in this group" : "Nothing was timed here";
  const draw = (width: number) =>
    candidates.length > 0 ? (
      <CandidateBars width={width} candidates={candidates} />
    ) : (
      <p class="note">{reason}, so the cost model chooses.</p>
    );
  return (
    <div class="pair candidates">
      <Chart
        title="Candidates"
        note={`${plan.summary.layers[work.layer]?.name} in group ${work.group_id}`}
        draw={draw}
      >
        {candidates.length > 0 && (
          <p class="note">Means of the times at {samples.map(assignments).join(" and at ")}.</p>
        )}
      </Chart>
      <RooflineCard plan={plan} work={work} />
    </div>
  );
}
