/** A ragged call: its items, and the work that padding them would waste. */
import type { Outline } from "anyshape";
import { ask } from "../core/client.js";
import type { PlanFile } from "../core/service.js";
import { counted, isSameName, metric, percent, whole } from "../format.js";
import { Choice } from "../parts/controls.js";
import { callSizes } from "../state/call.js";
import { files } from "../state/files.js";
import { ITEM_COUNT, listedAxes, MAX_ITEMS, writeItems } from "../state/items.js";
import { runTask } from "../state/notice.js";
import { changeView, choices } from "../state/view.js";

const FORMS = [
  [false, "all alike"],
  [true, "a list"],
] as const;
const SEEDS = 2 ** 31;

/** A first list is the call that was on show. An item without axes cannot be listed. */
export function BatchForm({ plan }: { plan: PlanFile }) {
  const axes = listedAxes(plan.summary);
  const choose = (listed: boolean) => {
    const sizes = callSizes(plan);
    const alike = Array.from({ length: Math.min(sizes[ITEM_COUNT] ?? 1, MAX_ITEMS) }, () => sizes);
    changeView({ listed, group: null, items: choices.items.value || writeItems(alike, axes, sizes) });
  };
  return axes.length > 0 ? (
    <Choice label="Items" value={choices.listed.value} options={FORMS} onChange={choose} />
  ) : null;
}

export function ItemList({ plan, isInvalid }: { plan: PlanFile; isInvalid: boolean }) {
  const { trace } = files.value;
  const axes = listedAxes(plan.summary);
  const count = plan.summary.ranges[ITEM_COUNT]?.max ?? 1;
  const hasColumn = trace?.summary.columns.some(({ name }) => axes.some((axis) => isSameName(axis, name)));
  const draw = (traceId: number) =>
    runTask("Drawing items", async () => {
      const rows = await ask("draw", traceId, count, Math.floor(Math.random() * SEEDS));
      changeView({ items: writeItems(rows, axes, callSizes(plan)), group: null });
    });
  return (
    <div class="stack close item-list">
      <label>
        <span class="note">Each item's {axes.join(" × ")}</span>
        <textarea
          aria-label="Sizes of the items"
          aria-invalid={isInvalid}
          rows={6}
          spellcheck={false}
          value={choices.items.value}
          onInput={({ currentTarget }) => changeView({ items: currentTarget.value, group: null })}
        />
      </label>
      <button
        type="button"
        disabled={!hasColumn}
        title={hasColumn ? undefined : `Open a trace with a column of ${axes.join(" or ")}`}
        onClick={() => trace && draw(trace.id)}
      >
        Draw {whole(count)} from the trace
      </button>
    </div>
  );
}

export function batchFacts({ batch }: Outline): [string, string][] {
  return batch
    ? [["Batch", `${counted(batch.item_count, "item")},\ntotal size ${whole(batch.total_size)}`]]
    : [];
}

/** In arithmetic, or in size where the network has none or refuses the padded item. */
function Padding({ batch }: { batch: NonNullable<Outline["batch"]> }) {
  const inFlops = batch.flops > 0 && batch.padded_flops !== null;
  const [work, padded] = inFlops
    ? [batch.flops, batch.padded_flops ?? 0]
    : [batch.total_size, batch.padded_total_size];
  const show = (value: number) => (inFlops ? metric(value, "FLOP") : whole(value));
  if (padded <= work) {
    return null;
  }
  const rows = [
    ["Ragged", work],
    ["Padded", padded],
  ] as const;
  return (
    <div class="padding">
      {rows.map(([name, value]) => (
        <div key={name}>
          <span class="note">{name}</span>
          <span class="work">
            <i style={{ width: `${(100 * work) / padded}%` }} />
            {value > work && <i class="waste" />}
          </span>
          <span>{show(value)}</span>
        </div>
      ))}
      <p>
        Padding to the largest item would waste {percent(1 - work / padded)} of the{" "}
        {inFlops ? "arithmetic" : "total size"}.
      </p>
    </div>
  );
}

export function BatchNotes({ explanation: { batch, sizes } }: { explanation: Outline }) {
  const launched = sizes[ITEM_COUNT] ?? 0;
  return batch ? (
    <>
      <Padding batch={batch} />
      {launched < batch.item_count && (
        <p class="callout">
          The batch runs in parts, as its items take several variants or pass 32-bit indices. The first part,
          of {counted(launched, "item")}, is on show.
        </p>
      )}
      <p class="note">Shapes are those of a typical item. Grids and times are the whole batch's.</p>
    </>
  ) : null;
}
