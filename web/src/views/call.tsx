/** The size of a call, what the session does with it, and what it patches after the call before. */
import type { Outline, Patch, Range, Sizes, Transition } from "anyshape";
import { useRef, useState } from "preact/hooks";
import type { Call, PlanFile } from "../core/service.js";
import type { Answer } from "../core/use-answer.js";
import { assignments, byteSize, counted, time, whole } from "../format.js";
import { Card, Facts, FaultNote } from "../parts/card.js";
import { changeView, parseCount } from "../state/view.js";

const MAX_SHOWN_PATCHES = 8;
const MAX_SHOWN_CHANGES = 6;
const MODES: Record<Outline["runs"], string> = {
  graph: "one graph",
  launches: "separate launches",
  cudnn: "a cuDNN engine",
  nothing: "nothing",
};
const ACTIONS: Record<Transition["action"], string> = {
  patch: "Patch and replay",
  switch: "Switch graphs",
  rebuild: "Rebuild",
  none: "No graph",
};

interface SizeFieldProps {
  axis: string;
  range: Range;
  size: number;
  onInput(size: number): void;
  onSettle(): void;
}

function SizeField({ axis, range, size, onInput, onSettle }: SizeFieldProps) {
  const input = ({ currentTarget }: { currentTarget: HTMLInputElement }) => {
    const count = parseCount(currentTarget.value);
    currentTarget.setCustomValidity(count === null ? "a whole number, from 0" : "");
    if (count !== null) {
      onInput(count);
    }
  };
  const shared = { value: size, onInput: input, onChange: onSettle };
  return (
    <div class="size-field">
      <span>
        {axis} <span class="note">{range.min < range.max ? `${range.min}–${range.max}` : "fixed"}</span>
      </span>
      <input type="number" aria-label={axis} min={0} {...shared} />
      {range.min < range.max && <input type="range" aria-label={`Drag ${axis}`} {...range} {...shared} />}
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
      {unplanned && explanation.device && <p class="callout">The cost model chooses: {unplanned}</p>}
    </>
  );
}

export function CallCard({ plan, sizes, call }: { plan: PlanFile; sizes: Sizes; call: Answer<Call> }) {
  // A whole drag, or a number typed digit by digit, is one step from the size at which it began.
  const gesture = useRef<{ from: Sizes; to: Sizes } | null>(null);
  const input = (axis: string, size: number) => {
    const isGoingOn = gesture.current && assignments(gesture.current.to) === assignments(sizes);
    const from = isGoingOn && gesture.current ? gesture.current.from : sizes;
    gesture.current = { from, to: { ...sizes, [axis]: size } };
    changeView({ from, sizes: gesture.current.to, group: null });
  };
  const settle = () => {
    gesture.current = null;
  };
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

function PatchItem({ patch, name }: { patch: Patch; name: string }) {
  const [limit, setLimit] = useState(MAX_SHOWN_CHANGES);
  const hidden = patch.changes.length - limit;
  return (
    <li>
      <strong>
        Node {patch.node} <span class="note">{name}</span>
      </strong>
      {patch.changes.slice(0, limit).map(({ key, from, to }, index) => (
        <div key={index} title={`${key}: ${from} → ${to}`}>
          <span>{key}</span>
          <span>{key === "variant" ? "another" : `${from} → ${to}`}</span>
        </div>
      ))}
      {hidden > 0 && (
        <button type="button" class="link" onClick={() => setLimit(Number.POSITIVE_INFINITY)}>
          {whole(hidden)} more
        </button>
      )}
    </li>
  );
}

export function TransitionCard({ plan, explanation }: { plan: PlanFile; explanation: Outline }) {
  const [limit, setLimit] = useState(MAX_SHOWN_PATCHES);
  const { from, sizes, node_count } = explanation;
  if (!from) {
    return null;
  }
  const moved = Object.entries(from.sizes).filter(([axis, size]) => size !== sizes[axis]);
  const hidden = from.patches.length - limit;
  const note = moved.length > 0 ? assignments(Object.fromEntries(moved)) : "the same size";
  return (
    <Card title="From the size before" note={note}>
      <p>
        <span class={from.action === "rebuild" ? "chip warm" : "chip accent"}>{ACTIONS[from.action]}</span>{" "}
        {from.action === "patch" && `${whole(from.patches.length)} of ${counted(node_count, "node")} set`}
      </p>
      {from.action !== "patch" && <p class="note sentence">{from.reason}.</p>}
      {from.patches.length > 0 && (
        <ul class="patches">
          {from.patches.slice(0, limit).map((patch) => (
            <PatchItem
              key={patch.node}
              patch={patch}
              name={plan.summary.layers[patch.layer ?? -1]?.name ?? "the table of sizes"}
            />
          ))}
          {hidden > 0 && (
            <li>
              <button type="button" class="link" onClick={() => setLimit(Number.POSITIVE_INFINITY)}>
                {counted(hidden, "more node")}
              </button>
            </li>
          )}
        </ul>
      )}
    </Card>
  );
}
