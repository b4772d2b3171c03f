/** The size of the call before, and what the session patches between the two. */
import type { Outline, Patch, Transition } from "anyshape";
import type { PlanFile } from "../core/service.js";
import { assignments, counted, whole } from "../format.js";
import { Card, Facts } from "../parts/card.js";
import { SizeInput } from "../parts/fields.js";
import { sizesBefore } from "../state/call.js";
import { isChosenAxis } from "../state/items.js";
import { changeView, choices } from "../state/view.js";

/** Until the list is unfolded it has so many patches, and each so many changes. */
export const FOLDED_CHANGES = 6;
const ACTIONS: Record<Transition["action"], string> = {
  patch: "Patch and replay",
  switch: "Switch graphs",
  rebuild: "Rebuild",
  none: "No graph",
};

function PatchItem({ patch, name }: { patch: Patch; name: string }) {
  return (
    <li>
      <strong>
        Node {patch.node} <span class="note">{name}</span>
      </strong>
      {patch.changes.map(({ key, from, to }, index) => (
        <div key={index} title={`${key}: ${from} → ${to}`}>
          <span class="name">
            <bdi dir="ltr">{key}</bdi>
          </span>
          <span>{key === "variant" ? "another" : `${from} → ${to}`}</span>
        </div>
      ))}
    </li>
  );
}

function PatchList({ plan, patches }: { plan: PlanFile; patches: readonly Patch[] }) {
  const unfolded = choices.unfolded.value;
  const unlisted = patches.reduce((sum, { unlisted_changes = 0 }) => sum + unlisted_changes, 0);
  return (
    <>
      <ul class="patches">
        {patches
          .filter(({ changes }) => changes.length > 0)
          .map((patch, index) => (
            <PatchItem
              key={index}
              patch={patch}
              name={plan.summary.layers[patch.layer ?? -1]?.name ?? "the table of sizes"}
            />
          ))}
      </ul>
      {(unfolded || unlisted > 0) && (
        <p>
          <button type="button" class="link" onClick={() => changeView({ unfolded: !unfolded })}>
            {unfolded ? "Fewer changes" : counted(unlisted, "more change")}
          </button>
        </p>
      )}
    </>
  );
}

function Verdict({ plan, explanation }: { plan: PlanFile; explanation: Outline }) {
  const { from, node_count } = explanation;
  if (!from) {
    return <p class="callout">The network refuses that size.</p>;
  }
  return (
    <div class="stack close verdict">
      <p>
        <span class={from.action === "rebuild" ? "chip warm" : "chip accent"}>{ACTIONS[from.action]}</span>{" "}
        {from.action === "patch" && `${whole(from.patches.length)} of ${counted(node_count, "node")} set`}
      </p>
      {from.action !== "patch" && <p class="note sentence">{from.reason}.</p>}
      {from.patches.length > 0 && <PatchList plan={plan} patches={from.patches} />}
    </div>
  );
}

export function TransitionCard({ plan, explanation }: { plan: PlanFile; explanation: Outline }) {
  const from = sizesBefore(plan);
  const pin = (
    <label class="choice" title="Keep this size when the call's changes">
      <input
        type="checkbox"
        checked={choices.pinned.value}
        onChange={({ currentTarget }) => changeView({ pinned: currentTarget.checked })}
      />
      <span>Pin</span>
    </label>
  );
  return (
    <Card title="From the size before" tools={pin}>
      <div class="sizes-before">
        {Object.entries(from)
          .filter(([axis]) => isChosenAxis(plan.summary, axis))
          .map(([axis, size]) => (
            <div key={axis}>
              <span class="note">{axis}</span>
              <SizeInput
                label={`${axis} before`}
                size={size}
                onInput={(typed) => changeView({ from: { ...from, [axis]: typed }, pinned: true })}
              />
            </div>
          ))}
      </div>
      {explanation.from && (
        <Facts
          facts={[
            ["From", assignments(explanation.from.sizes)],
            ["To", assignments(explanation.sizes)],
          ]}
        />
      )}
      <Verdict plan={plan} explanation={explanation} />
    </Card>
  );
}
