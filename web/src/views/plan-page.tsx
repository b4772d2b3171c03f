/** The two views that follow one call: its layers, and its place among the groups. */
import type { Sizes } from "anyshape";
import type { PlanFile } from "../core/service.js";
import { useAnswer } from "../core/use-answer.js";
import { Card } from "../parts/card.js";
import { files } from "../state/files.js";
import { choices } from "../state/view.js";
import { CallCard, TransitionCard } from "./call.js";
import { GroupsView } from "./groups.js";
import { LayersView } from "./layers.js";
import { ModelForm } from "./model-form.js";
import { deviceIndex } from "./plan-bar.js";

/** Exactly the axes of `defaults`, as a link may name others. */
function complete(given: Sizes, defaults: Sizes): Sizes {
  const sizes = new Map(Object.entries(given));
  return Object.fromEntries(Object.entries(defaults).map(([axis, size]) => [axis, sizes.get(axis) ?? size]));
}

const below = (index: number | null, count: number) => (index !== null && index < count ? index : undefined);

function Warnings({ plan }: { plan: PlanFile }) {
  const warnings = useAnswer("warnings", [plan.id, deviceIndex(plan), files.value.trace?.id]).value ?? [];
  return warnings.length > 0 ? (
    <Card title="Warnings" note={warnings.length}>
      <ul class="warnings">
        {warnings.map(({ message }) => (
          <li key={message}>{message}</li>
        ))}
      </ul>
    </Card>
  ) : null;
}

export function PlanPage({ plan }: { plan: PlanFile }) {
  const { start, summary } = plan;
  const sizes = complete(choices.sizes.value, start.sizes);
  const from = complete(choices.from.value, start.from);
  const isMap = choices.tab.value === "groups";
  const layer = below(choices.layer.value, summary.layers.length) ?? (isMap ? undefined : start.layer);
  const group = isMap ? below(choices.group.value, summary.group_count) : undefined;
  const question = { device: deviceIndex(plan), sizes, from, accepted: start.sizes, layer, group };
  const call = useAnswer("call", [plan.id, question]);
  const explanation = call.value?.explanation;
  const View = isMap ? GroupsView : LayersView;
  return (
    <div class={call.fault ? "plan-page stale" : "plan-page"}>
      <div class="stack size">
        <CallCard plan={plan} sizes={sizes} call={call} />
      </div>
      <div class="stack middle">{call.value && <View plan={plan} call={call.value} layer={layer} />}</div>
      <div class="stack rest">
        {explanation && <TransitionCard plan={plan} explanation={explanation} />}
        {plan.modelId !== undefined && <ModelForm modelId={plan.modelId} />}
        {/* After the first call, which checking a large plan would hold up. */}
        {plan.modelId === undefined && explanation && <Warnings plan={plan} />}
      </div>
    </div>
  );
}
