/** The views that follow one call: its layers, their graph, and its place among the groups. */
import { useMemo } from "preact/hooks";
import type { PlanFile } from "../core/service.js";
import { useAnswer } from "../core/use-answer.js";
import { Card, describeFault } from "../parts/card.js";
import { callSizes, sizesBefore, sizesBesideTrace } from "../state/call.js";
import { files, type OpenPlan } from "../state/files.js";
import { listedAxes, parseItems } from "../state/items.js";
import { choices } from "../state/view.js";
import { CallCard } from "./call.js";
import { GraphView } from "./graph.js";
import { GroupsView } from "./groups.js";
import { LayersView } from "./layers.js";
import { ModelForm } from "./model-form.js";
import { deviceIndex } from "./plan-bar.js";
import { FOLDED_CHANGES, TransitionCard } from "./transition.js";

const below = (index: number | null, count: number) => (index !== null && index < count ? index : undefined);

function Warnings({ plan }: { plan: PlanFile }) {
  const { trace } = files.value;
  const beside = trace ? sizesBesideTrace(plan, trace) : undefined;
  const warnings = useAnswer("warnings", [plan.id, deviceIndex(plan), trace?.id, beside]).value ?? [];
  return warnings.length > 0 ? (
    <Card title="Warnings" note={warnings.length}>
      <ul class="warnings">
        {warnings.map((warning, index) => (
          <li key={index}>{warning.line ? describeFault(warning) : warning.message}</li>
        ))}
      </ul>
    </Card>
  ) : null;
}

/** The plan as each variant of its network sees it. */
const variantsOf = (plan: PlanFile): PlanFile[] =>
  plan.variants.map((summary, variant) => (variant > 0 ? { ...plan, summary, variant } : plan));

export function PlanPage({ plan }: { plan: OpenPlan }) {
  const { start, summary } = plan;
  const sizes = callSizes(plan);
  const from = sizesBefore(plan);
  const isGraph = choices.tab.value === "graph";
  const isMap = choices.tab.value === "groups";
  const mostLayers = Math.max(...plan.variants.map(({ layers }) => layers.length));
  const layer = below(choices.layer.value, mostLayers) ?? (isMap ? undefined : start.layer);
  const group = isMap ? below(choices.group.value, summary.group_count) : undefined;
  const list =
    summary.ragged && choices.listed.value ? parseItems(choices.items.value, listedAxes(summary)) : undefined;
  const question = {
    device: deviceIndex(plan),
    sizes,
    from,
    items: list && (list.items ?? []),
    layer,
    group,
    needsShapes: isGraph,
    maxChanges: choices.unfolded.value ? undefined : FOLDED_CHANGES,
  };
  const answer = useAnswer("call", [plan.id, question]);
  const call = list?.fault ? { ...answer, fault: { message: list.fault } } : answer;
  const explanation = call.value?.explanation;
  const shown = useMemo(() => variantsOf(plan), [plan])[explanation?.variant ?? 0] ?? plan;
  const shownLayer = below(layer ?? null, shown.summary.layers.length);
  const View = isMap ? GroupsView : isGraph ? GraphView : LayersView;
  return (
    <div class={call.fault ? "plan-page stale" : "plan-page"}>
      <div class="stack size">
        <CallCard plan={plan} call={call} />
      </div>
      <div class="stack middle">
        {call.value && <View key={shown.variant} plan={shown} call={call.value} layer={shownLayer} />}
      </div>
      <div class="stack rest">
        {explanation && !list && <TransitionCard plan={shown} explanation={explanation} />}
        {plan.modelId !== undefined && <ModelForm plan={plan} modelId={plan.modelId} />}
        {/* After the first call, which checking a large plan would hold up. */}
        {plan.modelId === undefined && explanation && <Warnings plan={plan} />}
      </div>
    </div>
  );
}
