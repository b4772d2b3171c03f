/** The size of the call before, and what the session patches between the two. */
import type { Outline, Patch, Transition } from "anyshape";
import { useState } from "preact/hooks";
import type { PlanFile } from "../core/service.js";
import { assignments, counted, whole } from "../format.js";
import { Card, Facts } from "../parts/card.js";
import { SizeInput } from "../parts/fields.js";
import { sizesBefore } from "../state/call.js";
import { isChosenAxis } from "../state/items.js";
import { changeView, choices } from "../state/view.js";

const MAX_SHOWN_PATCHES = 8;
const MAX_SHOWN_CHANGES = 6;
const ACTIONS: Record<Transition["action"], string> = {
  patch: "Patch and replay",
  switch: "Switch graphs",
  rebuild: "Rebuild",
  none: "No graph",
};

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

function PatchList({ plan, patches }: { plan: PlanFile; patches: readonly Patch[] }) {
  const [limit, setLimit] = useState(MAX_SHOWN_PATCHES);
  const hidden = patches.length - limit;
  return (
    <ul class="patches">
      {patches.slice(0, limit).map((patch) => (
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
