/** What is open, and the hardware that it was timed on. */
import { batch } from "@preact/signals";
import type { Device } from "anyshape";
import type { NodesFile, PlanFile } from "../core/service.js";
import { counted } from "../format.js";
import { Choice } from "../parts/controls.js";
import { changeFiles, type Files, type OpenPlan } from "../state/files.js";
import { changeView, choices } from "../state/view.js";

/** A link may name a device that the plan lacks. */
export const deviceIndex = ({ summary }: PlanFile) =>
  choices.device.value < summary.devices.length ? choices.device.value : 0;

function describeSoftware({ driver, compiler, cudnn }: Device): string {
  const versions = Object.entries({ driver, compiler, cuDNN: cudnn }).filter(([, version]) => version);
  return versions.map((pair) => pair.join(": ")).join(", ");
}

function PlanFacts({ plan }: { plan: OpenPlan }) {
  const { devices, layers, group_count, precision, ragged, stream } = plan.summary;
  const device = devices[deviceIndex(plan)];
  const facts = [precision, counted(layers.length, "layer"), counted(group_count, "group")];
  return (
    <>
      <h1>{plan.name}</h1>
      {plan.origin === "example" && <span class="chip">example</span>}
      {ragged && <span class="chip">ragged batches</span>}
      {stream && <span class="chip">streams along {stream.axis}</span>}
      {devices.length > 1 ? (
        <Choice
          label="Tuned on"
          value={deviceIndex(plan)}
          options={devices.map(({ name }, index) => [index, name] as const)}
          onChange={(index) => changeView({ device: index })}
        />
      ) : (
        <span class={device ? "chip accent" : "chip warm"} title={device && describeSoftware(device)}>
          {device ? `Tuned on ${device.name}` : "Not tuned: the cost model's estimates for an H100"}
        </span>
      )}
      <span class="note">{facts.join(" · ")}</span>
    </>
  );
}

export function PlanBar({ plan, trace }: Pick<Files, "plan" | "trace">) {
  return (
    <div class="plan-bar">
      {plan ? <PlanFacts plan={plan} /> : trace && <h1>{trace.name}</h1>}
      {trace && (
        <span class="chip last">
          {trace.name} · {counted(trace.summary.calls, plan?.summary.ragged ? "item" : "call")}
          <button
            type="button"
            class="quiet"
            aria-label="Close the trace"
            onClick={() => changeFiles({ trace: null })}
          >
            ×
          </button>
        </span>
      )}
    </div>
  );
}

export function NodesBar({ file }: { file: NodesFile }) {
  const close = () =>
    batch(() => {
      changeFiles({ nodes: null });
      changeView({ layer: null, filter: "", camera: "" });
    });
  return (
    <div class="plan-bar">
      <h1>{file.name}</h1>
      <span class="chip warm">anyshape cannot run this model</span>
      <span class="note">{counted(file.model.nodes.length, "node")}</span>
      <button type="button" onClick={close}>
        Close
      </button>
    </div>
  );
}
