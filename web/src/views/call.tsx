/** The size of a call, and what the session does with it. */
import type { Outline, Range, Sizes } from "anyshape";
import { useRef } from "preact/hooks";
import type { Call, PlanFile } from "../core/service.js";
import type { Answer } from "../core/use-answer.js";
import { assignments, byteSize, counted, time } from "../format.js";
import { Card, Facts, FaultNote } from "../parts/card.js";
import { SizeInput } from "../parts/fields.js";
import { callSizes, moveCall, sizesBefore } from "../state/call.js";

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

function CallFacts({ call: { explanation, refusal } }: { call: Call }) {
  const { runs, node_count, layers, unplanned } = explanation;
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
          [`Group ${explanation.group_id}`, explanation.group_label.replaceAll(", ", ",\n")],
          ["Runs as", runs === "graph" ? `a graph of ${counted(node_count, "node")}` : MODES[runs]],
          [isMeasured ? "Layers, as timed" : "Layers, estimated", time(explanation.us)],
          ["Arena", byteSize(explanation.arena_bytes)],
        ]}
      />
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
  return (
    <Card title="Call">
      {Object.entries(plan.summary.ranges).map(([axis, range]) => (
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
      {call.value && <CallFacts call={call.value} />}
    </Card>
  );
}
