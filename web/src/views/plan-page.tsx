/** The two views that follow one call: its layers, and its place among the groups. */
import type { Sizes } from "anyshape";
import type { PlanFile } from "../core/service.js";
import { useAnswer } from "../core/use-answer.js";
import { Card } from "../parts/card.js";
import { files } from "../state/files.js";
import { view } from "../state/view.js";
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
  const sizes = complete(view.value.sizes, start.sizes);
  const from = complete(view.value.from, start.from);
  const call = useAnswer("explain", [plan.id, deviceIndex(plan), sizes, from, start.sizes]);
  const explanation = call.value?.explanation;
  const chosen = view.value.layer;
  const layer = chosen !== null && chosen < summary.layers.length ? chosen : null;
  const View = view.value.tab === "groups" ? GroupsView : LayersView;
  return (
    <div class={call.fault ? "plan-page stale" : "plan-page"}>
      <div class="stack size">
        <CallCard plan={plan} sizes={sizes} call={call} />
      </div>
      <div class="stack middle">
        {explanation && <View plan={plan} explanation={explanation} layer={layer} />}
      </div>
      <div class="stack rest">
        {explanation && <TransitionCard explanation={explanation} />}
        {plan.modelId === undefined ? <Warnings plan={plan} /> : <ModelForm modelId={plan.modelId} />}
      </div>
    </div>
  );
}
