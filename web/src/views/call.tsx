/** The size of a call, and what the session does with it. */
import type { ExplainedStage, Outline, Range, Route, Sizes } from "anyshape";
import { useRef } from "preact/hooks";
import type { Call, PlanFile } from "../core/service.js";
import type { Answer } from "../core/use-answer.js";
import { assignments, byteSize, counted, time } from "../format.js";
import { Card, Facts, FaultNote } from "../parts/card.js";
import { SizeInput } from "../parts/fields.js";
import { callSizes, moveCall, sizesBefore } from "../state/call.js";
import { isChosenAxis } from "../state/items.js";
import { choices } from "../state/view.js";
import { BatchForm, BatchNotes, batchFacts, ItemList } from "./batch.js";

const MODES: Record<Outline["runs"], string> = {
  graph: "one graph",
  launches: "separate launches",
  cudnn: "a cuDNN engine",
  nothing: "nothing",
};

interface SizeFieldProps {
  axis: string;
  range: Range;
  size: number;
  onInput(size: number): void;
  onSettle(): void;
}

function SizeField({ axis, range, size, onInput, onSettle }: SizeFieldProps) {
  return (
    <div class="size-field">
      <span>
        {axis} <span class="note">{range.min < range.max ? `${range.min}–${range.max}` : "fixed"}</span>
      </span>
      <SizeInput label={axis} size={size} onInput={onInput} onSettle={onSettle} />
      {range.min < range.max && (
        <input
          type="range"
          aria-label={`Drag ${axis}`}
          {...range}
          value={size}
          onInput={({ currentTarget }) => onInput(currentTarget.valueAsNumber)}
          onChange={onSettle}
        />
      )}
    </div>
  );
}

const describeRoute = ({ runs, node_count }: Route) =>
  runs === "graph" ? `a graph of ${counted(node_count, "node")}` : MODES[runs];

function describeStage(stage: ExplainedStage, index: number): [string, string] {
  const group = stage.group_id === null ? "" : `, group ${stage.group_id}`;
  const reads = stage.reads.length > 0 ? `,\nthen the host reads ${stage.reads.join(", ")}` : "";
  return [`Stage ${index}`, `${describeRoute(stage)}${group}${reads}`];
}

function CallFacts({ plan, call: { explanation, refusal } }: { plan: PlanFile; call: Call }) {
  const { layers, stages, variant } = explanation;
  const unplanned = stages?.find((stage) => stage.unplanned)?.unplanned ?? explanation.unplanned;
  const variants: [string, string][] =
    plan.variants.length > 1 ? [["Variant", `${variant}, of 0 to ${plan.variants.length - 1}`]] : [];
  const route: [string, string][] = stages?.map(describeStage) ?? [["Runs as", describeRoute(explanation)]];
  const isMeasured = layers.every((layer) => layer.measured);
  return (
    <>
      {refusal && (
        <p class="callout">
          Showing {assignments(explanation.sizes)}, the nearest that the network accepts: {refusal}
        </p>
      )}
      <Facts
        facts={[
          ...variants,
          ...batchFacts(explanation),
          [`Group ${explanation.group_id}`, explanation.group_label.replaceAll(", ", ",\n")],
          ...route,
          [isMeasured ? "Layers, as timed" : "Layers, estimated", time(explanation.us)],
          ["Arena", byteSize(explanation.arena_bytes)],
        ]}
      />
      <BatchNotes explanation={explanation} />
      {unplanned && explanation.device && (
        <p class="callout">The cost model chooses for these sizes, as {unplanned}.</p>
      )}
    </>
  );
}

/**
 * A call's axes are set one after another, so the next call begins only when an axis is set a second time.
 * A whole drag, or a number typed digit by digit, sets it once.
 */
function useSteps(plan: PlanFile) {
  const unsettled = useRef<Sizes | null>(null);
  const input = (axis: string, size: number) => {
    const [sizes, from] = [callSizes(plan), sizesBefore(plan)];
    const isGoingOn = unsettled.current !== null && assignments(unsettled.current) === assignments(sizes);
    unsettled.current = { ...sizes, [axis]: size };
    moveCall(unsettled.current, isGoingOn || sizes[axis] === from[axis] ? from : sizes);
  };
  const settle = () => {
    unsettled.current = null;
  };
  return { input, settle };
}

export function CallCard({ plan, call }: { plan: PlanFile; call: Answer<Call> }) {
  const sizes = callSizes(plan);
  const { input, settle } = useSteps(plan);
  const { summary } = plan;
  const isListed = summary.ragged && choices.listed.value;
  const fields = isListed
    ? []
    : Object.entries(summary.ranges).filter(([axis]) => isChosenAxis(summary, axis));
  return (
    <Card title="Call" tools={summary.ragged && <BatchForm plan={plan} />}>
      {isListed && <ItemList plan={plan} isInvalid={call.fault !== undefined} />}
      {fields.map(([axis, range]) => (
        <SizeField
          key={axis}
          axis={axis}
          range={range}
          size={sizes[axis] ?? 0}
          onInput={(size) => input(axis, size)}
          onSettle={settle}
        />
      ))}
      <FaultNote fault={call.fault} />
      {call.value && <CallFacts plan={plan} call={call.value} />}
    </Card>
  );
}
