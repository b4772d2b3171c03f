/** Fitting bucket bounds to a trace. */
import type { Score } from "anyshape";
import { useState } from "preact/hooks";
import { BoundsHistogram } from "../charts/bounds-histogram.js";
import { Chart } from "../charts/chart.js";
import type { PlanFile, TraceFile } from "../core/service.js";
import { useAnswer } from "../core/use-answer.js";
import { counted, percent, short, whole } from "../format.js";
import { Empty, FaultNote } from "../parts/card.js";
import { Choice, OpenButton } from "../parts/controls.js";
import { type Column, Table } from "../parts/table.js";
import { openSyntheticTrace } from "../state/files.js";
import { changeView, choices, parseCount, parseCounts } from "../state/view.js";
import { TuneCommand } from "./tune-command.js";

const MAX_BINS = 2048;
const DEFAULT_BUCKETS = 6;

interface Row extends Score {
  name: string;
}

/** The plan's features that the trace has columns for, then the columns that vary, then their product. */
function axesOf({ summary }: PlanFile, { summary: { columns } }: TraceFile): string[] {
  const isColumn = (axis: string) => columns.some(({ name }) => name === axis.toLowerCase());
  const spelt = (column: string) => summary.axes.find((axis) => axis.toLowerCase() === column) ?? column;
  const planned = summary.features
    .filter(({ axes }) => axes.every(isColumn))
    .map(({ axes }) => axes.join("*"));
  const varying = columns.filter(({ min, max }) => min < max).map(({ name }) => spelt(name));
  const own = summary.axes.filter((axis) => varying.includes(axis));
  const product = (own.length > 1 ? own : varying).join("*");
  return [...new Set([...planned, ...varying, product || (columns[0]?.name ?? "")])];
}

function columnsOf(take: (row: Row) => void): Column<Row>[] {
  const figure = (key: string, title: string, value: (row: Row) => number, text = short): Column<Row> => ({
    key,
    title,
    width: 116,
    numeric: true,
    value,
    show: (row) => text(value(row)),
  });
  const name = (row: Row) => (
    <button type="button" class="link" aria-label={`Take: ${row.name}`} onClick={() => take(row)}>
      {row.name}
    </button>
  );
  return [
    {
      key: "name",
      title: "Bounds",
      width: 120,
      value: (row) => row.name,
      show: (row) => (row.name === "Yours" ? <strong>Yours</strong> : name(row)),
    },
    figure("mean_relative", "Mean, relative", (row) => row.mean_relative, percent),
    figure("mean_distance", "Mean distance", (row) => row.mean_distance),
    figure("max_distance", "Worst distance", (row) => Number(row.max_distance), whole),
    figure("open_calls", "Past the last", (row) => row.bucket_calls.at(-1) ?? 0, whole),
    { key: "bounds", title: "Values", width: 420, value: (row) => row.bounds.join(", ") },
  ];
}

function BoundsField({ bounds, onChange }: { bounds: readonly number[]; onChange(bounds: number[]): void }) {
  const [typed, setTyped] = useState<string>();
  const change = (field: HTMLInputElement) => {
    const counts = parseCounts(field.value);
    field.setCustomValidity(counts ? "" : "whole numbers between commas");
    if (counts) {
      setTyped(undefined);
      onChange([...new Set(counts)].sort((a, b) => a - b));
    }
    field.reportValidity();
  };
  return (
    <label class="choice whole-line">
      <span>Bounds</span>
      <input
        value={typed ?? bounds.join(", ")}
        onInput={({ currentTarget }) => setTyped(currentTarget.value)}
        onChange={({ currentTarget }) => change(currentTarget)}
      />
    </label>
  );
}

function AxisEditor({
  plan,
  trace,
  axes,
  axis,
}: {
  plan: PlanFile;
  trace: TraceFile;
  axes: string[];
  axis: string;
}) {
  const planned = plan.summary.features
    .find((feature) => feature.axes.join("*") === axis)
    ?.bounds.map(Number);
  const [buckets, setBuckets] = useState(planned?.length || DEFAULT_BUCKETS);
  const histogram = useAnswer("histogram", [trace.id, axis, MAX_BINS]);
  const advice = useAnswer("advise", [trace.id, axis, buckets]);
  const advised = advice.value?.axes[0];
  const edits = new Map(Object.entries(choices.bounds.value));
  const bounds = edits.get(axis) ?? planned ?? advised?.bounds.map(Number);
  const yours = useAnswer("score", bounds ? [trace.id, axis, bounds] : null);
  const plans = useAnswer("score", planned ? [trace.id, axis, planned] : null);
  const setBounds = (changed: number[]) =>
    changeView({ bounds: { ...choices.bounds.value, [axis]: changed } });
  const take = (score: Score) => setBounds(score.bounds.map(Number));
  const scores = {
    Yours: yours.value,
    "The plan's": plans.value,
    "The advisor's": advised,
    "Powers of two": advised?.powers_of_two,
  };
  const rows = Object.entries(scores).flatMap(([name, score]) => (score ? { ...score, name } : []));
  const tools = (
    <>
      <Choice
        label="Axis"
        value={axis}
        options={axes.map((name) => [name, name] as const)}
        onChange={(name) => changeView({ axis: name })}
      />
      <label class="choice">
        <span>Count</span>
        <input
          type="number"
          min={1}
          value={buckets}
          onInput={({ currentTarget }) => setBuckets(parseCount(currentTarget.value) ?? buckets)}
        />
      </label>
      <button
        type="button"
        disabled={!advised || Boolean(advice.fault)}
        onClick={() => advised && take(advised)}
      >
        Take the advisor's
      </button>
    </>
  );
  const draw = (width: number) =>
    histogram.value && (
      <BoundsHistogram
        width={width}
        axis={axis}
        histogram={histogram.value}
        extent={planned ?? []}
        bounds={bounds ?? []}
        score={yours.value}
        onChange={setBounds}
      />
    );
  return (
    <div class="stack">
      <Chart
        title="Calls by size"
        note={histogram.value && counted(histogram.value.distinct, "distinct size")}
        tools={tools}
        draw={draw}
      >
        <FaultNote fault={histogram.fault ?? yours.fault ?? advice.fault} />
        <BoundsField bounds={bounds ?? []} onChange={setBounds} />
        <p class="note">Drag a bound, or move it with the arrow keys. A double click adds or removes one.</p>
      </Chart>
      <Table
        title="Effect"
        note="a call's distance is that to the size at which its bucket is tuned; less is better"
        columns={columnsOf(take)}
        rows={rows}
      />
      {bounds && <TuneCommand plan={plan} trace={trace} edited={[[axis, bounds], ...edits]} />}
    </div>
  );
}

export function BucketsView({ plan, trace }: { plan: PlanFile; trace: TraceFile | null }) {
  if (!trace) {
    return (
      <Empty title="Fit the buckets to real sizes">
        <p>A trace has a row for each call and a column for each axis, as CSV or JSON Lines.</p>
        <OpenButton slot="trace">Open a trace…</OpenButton>
        <button type="button" onClick={openSyntheticTrace}>
          Try a synthetic one
        </button>
      </Empty>
    );
  }
  const axes = axesOf(plan, trace);
  const axis = axes.find((name) => name === choices.axis.value) ?? axes[0] ?? "";
  return <AxisEditor key={axis} plan={plan} trace={trace} axes={axes} axis={axis} />;
}
