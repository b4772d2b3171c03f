/** What changed from the open plan to another. */
import type { Change, Diff } from "anyshape";
import { useMemo, useState } from "preact/hooks";
import { ChangeScatter } from "../charts/change-scatter.js";
import { Chart } from "../charts/chart.js";
import type { PlanFile } from "../core/service.js";
import { useAnswer } from "../core/use-answer.js";
import { NONE, signed, time, whole } from "../format.js";
import { Card, Empty, Facts, FaultNote } from "../parts/card.js";
import { Choice, ExampleMenu, OpenButton } from "../parts/controls.js";
import { type Column, Table } from "../parts/table.js";
import { changeFiles, files, openExample } from "../state/files.js";

const FILTERS: [(change: Change) => boolean, string][] = [
  [() => true, "All"],
  [(change) => change.winner_changed, "New winners"],
  [(change) => (change.percent ?? 0) > 0, "Slower"],
  [(change) => (change.percent ?? 0) < 0, "Faster"],
];

function Percent({ value }: { value: number }) {
  return <span class={value > 0 ? "bad" : value < 0 ? "good" : ""}>{signed(value)}</span>;
}

const COLUMNS: Column<Change>[] = [
  { key: "layer", title: "Layer", width: 160, value: (change) => change.name ?? "the whole network" },
  {
    key: "percent",
    title: "Change",
    width: 80,
    numeric: true,
    value: (change) => change.percent,
    show: ({ percent, after_us }) =>
      percent === null ? after_us === null ? "lost" : "gained" : <Percent value={percent} />,
  },
  {
    key: "before_us",
    title: "Before",
    width: 84,
    numeric: true,
    value: (change) => change.before_us,
    show: (change) => time(change.before_us),
  },
  {
    key: "after_us",
    title: "After",
    width: 84,
    numeric: true,
    value: (change) => change.after_us,
    show: (change) => time(change.after_us),
  },
  { key: "bucket", title: "Bucket", width: 200, value: (change) => change.group_label },
  { key: "before", title: "Winner before", width: 240, value: (change) => change.before },
  {
    key: "after",
    title: "Winner after",
    width: 240,
    value: (change) => change.after,
    show: ({ before, after }) =>
      after && after === before ? <span class="note">the same</span> : (after ?? NONE),
  },
  { key: "device", title: "Device", width: 110, value: (change) => change.device },
];

function Changes({ diff }: { diff: Diff }) {
  const [filter, setFilter] = useState(0);
  const rows = useMemo(() => diff.changes.filter((change) => FILTERS[filter]?.[0](change)), [diff, filter]);
  const options = FILTERS.map(([, name], index) => [index, name] as const);
  return (
    <>
      <Chart
        title="Changed times"
        note="a dot for each layer and group"
        draw={(width) => <ChangeScatter width={width} changes={diff.changes} />}
      />
      <Table
        title="Changes"
        note={`${whole(rows.length)}, the worst first`}
        tools={<Choice label="Show" value={filter} options={options} onChange={setFilter} />}
        columns={COLUMNS}
        rows={rows}
      />
    </>
  );
}

export function CompareView({ plan, later }: { plan: PlanFile; later: PlanFile | null }) {
  const { value: diff, fault } = useAnswer("diff", later && [plan.id, later.id]);
  const pickers = (
    <>
      <OpenButton slot="later">Open the later plan…</OpenButton>
      <ExampleMenu label="Or an example" onPick={(name) => openExample(name, "later")} />
    </>
  );
  if (!later) {
    return (
      <Empty title="Compare this plan with another">
        <p>
          See which winners changed, and which layers got slower. Dropping two plans at once does the same.
        </p>
        {pickers}
      </Empty>
    );
  }
  const tools = (
    <>
      <button type="button" onClick={() => changeFiles({ plan: files.value.later, later: files.value.plan })}>
        Swap
      </button>
      {pickers}
    </>
  );
  return (
    <div class="stack">
      <Card title="Comparison" note={`${plan.name} → ${later.name}`} tools={tools}>
        <FaultNote fault={fault} />
        {diff && (
          <Facts
            large
            facts={[
              [
                "Sum of times",
                diff.total_percent === null ? NONE : <Percent key="total" value={diff.total_percent} />,
              ],
              ["Times compared", whole(diff.compared)],
              ["New winners", whole(diff.changed_winners)],
              ["Times lost", whole(diff.lost)],
              ["Times gained", whole(diff.gained)],
            ]}
          />
        )}
        {diff?.notes.map((note) => (
          <p key={note} class="callout sentence">
            {note}
          </p>
        ))}
      </Card>
      {diff && <Changes diff={diff} />}
    </div>
  );
}
