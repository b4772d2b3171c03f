/** Fitting bucket bounds to a trace. */
import type { Score } from "anyshape";
import { BoundsHistogram } from "../charts/bounds-histogram.js";
import { Chart } from "../charts/chart.js";
import type { PlanFile, Service, TraceFile } from "../core/service.js";
import { useAnswer } from "../core/use-answer.js";
import { counted, isSameName } from "../format.js";
import { Empty, FaultNote } from "../parts/card.js";
import { Choice, OpenButton } from "../parts/controls.js";
import { SizeInput, TextChoice } from "../parts/fields.js";
import { type Bounds, parseBounds } from "../state/bounds.js";
import { callSizes, sizesBesideTrace } from "../state/call.js";
import { type Files, files, type OpenTrace, openSyntheticTrace } from "../state/files.js";
import { isModelAxis } from "../state/items.js";
import { changeView, choices, parseCount } from "../state/view.js";
import { type EffectRow, EffectTable } from "./effect.js";
import { factorsOf, isAxisOf, TuneCommand, widenedRanges } from "./tune-command.js";

const MAX_BINS = 2048;

const columnOf = ({ summary }: TraceFile, axis: string) =>
  summary.columns.find(({ name }) => isSameName(name, axis));

/** An example says nothing about the user's own trace. Nor does a plan with other axes, or one for batches. */
export function planOfTrace({ plan, trace }: Files): PlanFile | null {
  if (!plan || !trace) {
    return plan;
  }
  const isRelated = !plan.summary.ragged && (plan.origin !== "example" || trace.origin === "synthetic");
  return isRelated && plan.summary.axes.some((axis) => columnOf(trace, axis)) ? plan : null;
}

/** The plan's features that the trace has a column of, then the columns that vary, then their product. */
function axesOf(plan: PlanFile | null, trace: TraceFile): string[] {
  const { features = [], axes = [] } = plan?.summary ?? {};
  const { columns } = trace.summary;
  const spelt = (column: string) => axes.find((axis) => isSameName(axis, column)) ?? column;
  const planned = features
    .filter((feature) => feature.axes.some((axis) => columnOf(trace, axis)))
    .map((feature) => feature.axes.join("*"));
  const varying = columns.filter(({ min, max }) => min < max).map(({ name }) => spelt(name));
  const own = axes.filter((axis) => varying.includes(axis));
  const product = (own.length > 1 ? own : varying).join("*");
  return [...new Set([...planned, ...varying, product || (columns[0]?.name ?? "")])];
}

function setBoundsText(axis: string, text: string): void {
  changeView({ bounds: { ...choices.bounds.value, [axis]: text } });
}

function BoundsField({ axis, text, parsed }: { axis: string; text: string; parsed: Bounds | undefined }) {
  return (
    <>
      <label class="choice whole-line">
        <span>Bounds</span>
        <input
          value={text}
          aria-invalid={parsed?.fault !== undefined}
          onInput={({ currentTarget }) => setBoundsText(axis, currentTarget.value)}
          onChange={() => parsed?.bounds && setBoundsText(axis, parsed.bounds.join(", "))}
        />
      </label>
      <FaultNote fault={parsed?.fault === undefined ? undefined : { message: parsed.fault }} />
    </>
  );
}

function TraceNotes({ plan, trace }: { plan: PlanFile | null; trace: TraceFile }) {
  const spoilt = trace.summary.skipped_columns.filter((column) => column.has_sizes);
  return (
    <>
      {files.value.plan?.summary.ragged && (
        <p class="callout calm">
          These bounds are for a plan for single calls. The open plan groups batches by their item count and
          total size.
        </p>
      )}
      {spoilt.map(({ name, line, message }) => (
        <FaultNote key={name} fault={{ line, message: `${message}, so that column is left out` }} />
      ))}
      {plan &&
        Object.entries(sizesBesideTrace(plan, trace))
          .filter(([axis]) => isModelAxis(plan.summary, axis))
          .map(([axis, size]) => (
            <p key={axis} class="callout calm">
              The trace has no column of {axis}, so every call counts as{" "}
              <SizeInput
                label={axis}
                size={size}
                onInput={(typed) => changeView({ sizes: { ...callSizes(plan), [axis]: typed }, group: null })}
              />
            </p>
          ))}
    </>
  );
}

interface AxisProps {
  /** Null unless the axis is one of a plan's. */
  plan: PlanFile | null;
  trace: OpenTrace;
  axis: string;
}

/** The largest value of the axis in the plan that the command would make. */
function largestOf({ plan, trace, axis }: AxisProps): bigint {
  const ranges = plan && widenedRanges(plan.summary, trace.summary);
  const tops = factorsOf(axis).map((factor) => ranges?.[factor]?.max ?? columnOf(trace, factor)?.max ?? 1);
  return tops.reduce<bigint>((product, top) => product * BigInt(top), 1n);
}

/** The core's answers about one axis: its histogram, the advice, and how each set of bounds suits it. */
function useAxis(props: AxisProps, edited: Bounds | undefined) {
  const { plan, trace, axis } = props;
  const beside = plan ? sizesBesideTrace(plan, trace) : {};
  const fixed = Object.entries(plan?.summary.ranges ?? {}).filter(([, { min, max }]) => min === max);
  const sizes = { ...Object.fromEntries(fixed.map(([name, { min }]) => [name, min])), ...beside };
  const planned = plan?.summary.features.find(({ axes }) => axes.join("*") === axis)?.bounds.map(Number);
  const histogram = useAnswer("histogram", [trace.id, axis, MAX_BINS, sizes]);
  const usesOpenBucket = (bounds: number[]) => (histogram.value?.max ?? 0) > (bounds.at(-1) ?? 0);

  // By default the advisor gets as many buckets as the plan has for this trace, so that the two compare.
  const count = choices.count.value.trim();
  const buckets = count ? parseCount(count) : planned && planned.length + Number(usesOpenBucket(planned));
  const advice = useAnswer("advise", buckets === null ? null : [trace.id, axis, buckets, sizes]);
  const advised = advice.fault ? undefined : advice.value?.axes[0];
  const countFault = buckets === null ? { message: `the count "${count}" is no whole number` } : advice.fault;

  const question = (bounds: number[] | undefined): Parameters<Service["score"]> | null =>
    bounds
      ? [trace.id, axis, bounds, { sizes, largest: usesOpenBucket(bounds) ? largestOf(props) : undefined }]
      : null;
  const yours = useAnswer("score", question(edited?.bounds));
  const plans = useAnswer("score", question(planned));
  const coverage = useAnswer("coverage", plan && planned ? [plan.id, trace.id, beside] : null);
  const outside = coverage.value?.outside_calls ?? 0;
  const scores: [string, Score | undefined, number][] = [
    ["Yours", yours.fault ? undefined : yours.value, 0],
    ["The plan's", coverage.value && plans.value, outside],
    ["The plan's, widened", outside > 0 ? plans.value : undefined, 0],
    ["The advisor's", advised, 0],
    ["Powers of two", advised?.powers_of_two, 0],
  ];
  return {
    histogram: histogram.value,
    planned,
    advised,
    coverage: coverage.value,
    bounds: edited ? edited.bounds : (planned ?? advised?.bounds.map(Number)),
    score: edited ? yours.value : planned ? plans.value : advised,
    rows: scores.flatMap(([name, score, uncovered]): EffectRow[] =>
      score ? [{ ...score, name, uncovered }] : [],
    ),
    fault: histogram.fault ?? coverage.fault ?? yours.fault ?? countFault,
  };
}

function AxisEditor({ axes, ...props }: AxisProps & { axes: string[] }) {
  const { plan, trace, axis } = props;
  const text = new Map(Object.entries(choices.bounds.value)).get(axis);
  const edited = text === undefined ? undefined : parseBounds(text);
  const { histogram, planned, advised, coverage, bounds, score, rows, fault } = useAxis(props, edited);
  const setBounds = (changed: readonly unknown[]) => setBoundsText(axis, changed.join(", "));
  const tools = (
    <>
      <Choice
        label="Axis"
        value={axis}
        options={axes.map((name) => [name, name] as const)}
        onChange={(name) => changeView({ axis: name })}
      />
      <TextChoice label="Count" name="count" hint={String(advised?.bounds.length ?? "")} isShort />
      <button type="button" disabled={!advised} onClick={() => advised && setBounds(advised.bounds)}>
        Take the advisor's
      </button>
    </>
  );
  const draw = (width: number) =>
    histogram && (
      <BoundsHistogram
        width={width}
        axis={axis}
        histogram={histogram}
        extent={planned ?? []}
        bounds={bounds ?? []}
        score={score}
        onChange={setBounds}
      />
    );
  const owner = edited ? "your" : planned ? "the plan's" : "the advisor's";
  const note = histogram && `${counted(histogram.distinct, "distinct size")}, under ${owner} bounds`;
  return (
    <div class="stack">
      <Chart title="Calls by size" note={note} tools={tools} draw={draw}>
        <FaultNote fault={fault} />
        <TraceNotes plan={plan} trace={trace} />
        <BoundsField axis={axis} text={text ?? bounds?.join(", ") ?? ""} parsed={edited} />
        <p class="note">Drag a bound, or move it with the arrow keys. A double click adds or removes one.</p>
      </Chart>
      <EffectTable plan={plan} axis={axis} rows={rows} coverage={coverage} onTake={setBounds} />
      <TuneCommand plan={plan} trace={trace} axis={axis} bounds={bounds} />
    </div>
  );
}

export function BucketsView({ plan, trace }: { plan: PlanFile | null; trace: OpenTrace | null }) {
  if (!trace) {
    return (
      <Empty title="Fit the buckets to real sizes">
        <p>A trace has a row for each call and a column for each axis, as CSV or JSON Lines.</p>
        <OpenButton slot="trace">Open a trace…</OpenButton>
        <button type="button" disabled={!plan} onClick={() => plan && openSyntheticTrace(plan)}>
          Try a synthetic one
        </button>
      </Empty>
    );
  }
  const axes = axesOf(plan, trace);
  const axis = axes.find((name) => name === choices.axis.value) ?? axes[0] ?? "";
  const owner = plan && isAxisOf(plan.summary, axis) ? plan : null;
  return <AxisEditor key={axis} plan={owner} trace={trace} axes={axes} axis={axis} />;
}
