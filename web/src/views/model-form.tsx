/** An ONNX model says nothing of ranges or precision, so the user does. */
import type { Precision, Range } from "anyshape";
import { Card } from "../parts/card.js";
import { type OpenPlan, replanModel } from "../state/files.js";
import { ITEM_COUNT, isModelAxis, TOTAL_SIZE } from "../state/items.js";
import { changeView, choices } from "../state/view.js";

const PRECISIONS: Precision[] = ["f32", "tf32", "f16", "bf16"];

const textOf = (key: string, applied: number | string) => choices.form.value[key] ?? String(applied);
const edit = (key: string, text: string) => changeView({ form: { ...choices.form.value, [key]: text } });

function RangeEnd({ axis, end, range }: { axis: string; end: keyof Range; range: Range }) {
  return (
    <input
      type="number"
      required
      min={0}
      aria-label={`${end === "min" ? "Least" : "Most"} ${axis}`}
      value={textOf(`${end}.${axis}`, range[end])}
      onInput={({ currentTarget }) => edit(`${end}.${axis}`, currentTarget.value)}
    />
  );
}

/** Of a ragged batch. It may be empty. */
function Limit({ axis, label, hint, text }: Record<"axis" | "label" | "hint" | "text", string>) {
  return (
    <div>
      <span>{label.toLowerCase()}</span>
      <input
        type="number"
        class="limit"
        min={1}
        aria-label={label}
        placeholder={hint}
        value={text}
        onInput={({ currentTarget }) => edit(`most.${axis}`, currentTarget.value)}
      />
    </div>
  );
}

export function ModelForm({ plan, modelId }: { plan: OpenPlan; modelId: number }) {
  const { summary } = plan;
  const axes = Object.entries(summary.ranges).filter(([axis]) => isModelAxis(summary, axis));
  const stream = textOf("stream", summary.stream?.axis ?? "");
  const limitOf = (axis: string) =>
    textOf(`most.${axis}`, summary.ragged ? (plan.options?.ranges[axis]?.max ?? "") : "");
  const limits = limitOf(ITEM_COUNT) ? [ITEM_COUNT, TOTAL_SIZE].filter(limitOf) : [];
  const precision = textOf("precision", plan.summary.precision) as Precision;
  const apply = (event: SubmitEvent) => {
    event.preventDefault();
    const ranges = axes.map(([axis, { min, max }]) => [
      axis,
      { min: Number(textOf(`min.${axis}`, min)), max: Number(textOf(`max.${axis}`, max)) },
    ]);
    const batches = limits.map((axis) => [axis, { min: 1, max: Number(limitOf(axis)) }]);
    void replanModel(plan, modelId, {
      ranges: Object.fromEntries([...ranges, ...batches]),
      precision,
      stream: stream || undefined,
    });
  };
  const isEdited = Object.keys(choices.form.value).length > 0;
  return (
    <Card title="Ranges" note={isEdited ? "not applied yet" : "a model does not state them"}>
      <form class="ranges" onSubmit={apply}>
        {axes.map(([axis, range]) => (
          <div key={axis}>
            <span>{axis}</span>
            <RangeEnd axis={axis} end="min" range={range} />
            <RangeEnd axis={axis} end="max" range={range} />
          </div>
        ))}
        <Limit axis={ITEM_COUNT} label="Items a batch" hint="no batches" text={limitOf(ITEM_COUNT)} />
        {limits.length > 0 && (
          <Limit axis={TOTAL_SIZE} label="Batch total" hint="any" text={limitOf(TOTAL_SIZE)} />
        )}
        <div>
          <span>stream</span>
          <select
            class="limit"
            aria-label="Stream along"
            value={stream}
            onChange={({ currentTarget }) => edit("stream", currentTarget.value)}
          >
            <option value="">no streams</option>
            {axes.map(([axis]) => (
              <option key={axis} value={axis}>
                along {axis}
              </option>
            ))}
          </select>
        </div>
        <div>
          <span>precision</span>
          <select
            aria-label="Precision"
            value={precision}
            onChange={({ currentTarget }) => edit("precision", currentTarget.value)}
          >
            {PRECISIONS.map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
          <button type="submit">Apply</button>
        </div>
      </form>
    </Card>
  );
}
