/** What changed from the open plan to another. */
import type { Change, Diff } from "anyshape";
import { useMemo } from "preact/hooks";
import { ChangeScatter } from "../charts/change-scatter.js";
import { Chart } from "../charts/chart.js";
import { useAnswer } from "../core/use-answer.js";
import { counted, NONE, signed, time, whole } from "../format.js";
import { Card, Empty, Facts, FaultNote } from "../parts/card.js";
import { Choice, ExampleMenu, OpenButton } from "../parts/controls.js";
import { type Column, Table } from "../parts/table.js";
import { changeFiles, type OpenPlan, openExample } from "../state/files.js";
import { CHANGE_FILTERS, type ChangeFilter, changeView, choices } from "../state/view.js";

const FILTERS: Record<ChangeFilter, [string, (change: Change) => boolean]> = {
  all: ["All", () => true],
  winners: ["New winners", (change) => change.winner_changed],
  slower: ["Slower", (change) => (change.percent ?? 0) > 0],
  faster: ["Faster", (change) => (change.percent ?? 0) < 0],
};
const DATE = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "medium" });

function Percent({ value }: { value: number }) {
  return <span class={value > 0 ? "bad" : value < 0 ? "good" : ""}>{signed(value)}</span>;
}

const COLUMNS: Column<Change>[] = [
  { key: "index", title: "#", width: 56, numeric: true, value: (change) => change.layer },
  {
    key: "layer",
    title: "Layer",
    width: 160,
    isName: true,
    value: (change) => change.name ?? "the whole network",
  },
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

/** A browser does not tell a file's folder, so two files of one name are told apart by what else is known. */
function describeFile({ modified, data, summary }: OpenPlan): string {
  const devices = summary.devices.map(({ name }) => name).join(", ") || "not tuned";
  const facts = [modified && `changed ${DATE.format(modified)}`, counted(data.size, "byte"), devices];
  return facts.filter(Boolean).join(" · ");
}

function Side({ title, plan }: { title: string; plan: OpenPlan }) {
  return (
    <p class="side">
      <span class="note">{title}</span> <strong>{plan.name}</strong>{" "}
      <span class="note">{describeFile(plan)}</span>
    </p>
  );
}

function Changes({ diff, context }: { diff: Diff; context: Record<string, string> }) {
  const filter = choices.changes.value;
  const rows = useMemo(() => diff.changes.filter(FILTERS[filter][1]), [diff, filter]);
  const options = CHANGE_FILTERS.map((name) => [name, FILTERS[name][0]] as const);
  return (
    <>
      <Chart
        title="Changed times"
        note="a dot for each layer and group"
        draw={(width) => <ChangeScatter width={width} changes={diff.changes} />}
      />
      <Table
        title="Changes"
        note={`${whole(rows.length)}${choices.sort.value.changes ? "" : ", the worst first"}`}
        tools={
          <Choice
            label="Show"
            value={filter}
            options={options}
            onChange={(changes) => changeView({ changes })}
          />
        }
        columns={COLUMNS}
        rows={rows}
        context={context}
      />
    </>
  );
}

export function CompareView({ plan, later }: { plan: OpenPlan; later: OpenPlan | null }) {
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
      <button type="button" onClick={() => changeFiles({ plan: later, later: plan })}>
        Swap
      </button>
      {pickers}
    </>
  );
  return (
    <div class="stack">
      <Card title="Comparison" tools={tools}>
        <Side title="Before" plan={plan} />
        <Side title="After" plan={later} />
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
      {diff && <Changes diff={diff} context={{ before_file: plan.name, after_file: later.name }} />}
    </div>
  );
}
