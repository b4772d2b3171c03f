/** A grouping payload or an update plan, validated and resolved by the core at each key. */
import { type Groups, type ResolvedUpdates, stringify } from "anyshape";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { ask, type Fault } from "../core/client.js";
import type { PlanFile, Review } from "../core/service.js";
import { useAnswer } from "../core/use-answer.js";
import { assignments, counted } from "../format.js";
import { Card, describeFault } from "../parts/card.js";
import type { CodeEditor } from "../parts/code-editor.js";
import { TextChoice } from "../parts/fields.js";
import { type Column, Table } from "../parts/table.js";
import { draft, editDraft, replaceDraft } from "../state/draft.js";
import { UPDATE_PLAN_EXAMPLE } from "../state/examples.js";
import { copyText, runTask } from "../state/notice.js";
import { choices } from "../state/view.js";

const VISIBLE_ROWS = 14;
const MAX_INLINE_CHARACTERS = 60;

const oneLine = (value: unknown) => stringify([value]).trim().slice(1, -1);

/** Indented JSON, with short lists left on one line. */
function layOut(value: unknown, indent = ""): string {
  if (typeof value !== "object" || value === null || oneLine(value).length <= MAX_INLINE_CHARACTERS) {
    return Array.isArray(value) ? `[${value.map((item) => layOut(item)).join(", ")}]` : oneLine(value);
  }
  const isList = Array.isArray(value);
  const inner = `${indent}  `;
  const members = Object.entries(value).map(
    ([key, member]) => `${inner}${isList ? "" : `${oneLine(key)}: `}${layOut(member, inner)}`,
  );
  return `${isList ? "[" : "{"}\n${members.join(",\n")}\n${indent}${isList ? "]" : "}"}`;
}

async function loadPayload(plan: PlanFile): Promise<void> {
  await runTask("Reading the payload", async () =>
    replaceDraft(`${layOut(await ask("payloadOf", plan.id))}\n`),
  );
}

function GroupsTable({ text, groups }: { text: string; groups: Groups }) {
  const values = choices.values.value;
  const { value: found, fault } = useAnswer("groupOf", values.trim() ? [text, values] : null);
  const ids = useMemo(() => Array.from({ length: groups.group_id_count }, (_, id) => id), [groups]);
  const unreachable = useMemo(() => new Set(groups.unreachable_group_ids), [groups]);
  const features = (id: number) =>
    unreachable.has(id) ? "unreachable" : (groups.benchmark_feature_inputs_by_group[id]?.join(", ") ?? null);
  const axes = (id: number) =>
    assignments(Object.fromEntries(groups.benchmark_axis_values_by_group[id] ?? []));
  const columns: Column<number>[] = [
    { key: "group", title: "#", width: 56, numeric: true, value: (id) => id },
    { key: "features", title: "Features", width: 130, value: features },
    { key: "axes", title: "Axes", width: 340, value: axes },
  ];
  const tools = <TextChoice label="Group of" name="values" hint="a value for each feature" />;
  return (
    <Table title="Representatives" tools={tools} columns={columns} rows={ids} visibleRows={VISIBLE_ROWS}>
      {(fault || found) && (
        <p class={fault ? "callout" : "callout calm"}>
          {fault?.message ??
            `Group ${found?.group_id}, of buckets ${found?.bucket_indices.join(", ")}${found?.open ? "; it is open" : ""}`}
        </p>
      )}
    </Table>
  );
}

function UpdatesTable({ records }: { records: ResolvedUpdates }) {
  const rows = records.flatMap((updates, record) =>
    Object.entries(updates).map(([key, value]) => ({ record, key, value })),
  );
  const columns: Column<(typeof rows)[number]>[] = [
    { key: "record", title: "Record", width: 70, numeric: true, value: (row) => row.record },
    { key: "key", title: "Key", width: 110, value: (row) => row.key },
    { key: "value", title: "Value", width: 150, value: (row) => oneLine(row.value) },
  ];
  return <Table title="Resolved values" columns={columns} rows={rows} visibleRows={VISIBLE_ROWS} />;
}

/** One for the life of the page, so that what can be undone outlasts a switch of tabs. */
let codeEditor: Promise<CodeEditor | undefined> | undefined;

function useCodeEditor(text: string) {
  const box = useRef<HTMLDivElement>(null);
  const [editor, setEditor] = useState<CodeEditor>();
  useLayoutEffect(() => {
    const load = async () => new (await import("../parts/code-editor.js")).CodeEditor(editDraft);
    codeEditor ??= runTask("Loading the editor", load);
    void codeEditor.then(setEditor);
  }, []);
  useLayoutEffect(() => editor?.attach(box.current as HTMLDivElement), [editor]);
  useLayoutEffect(() => editor?.setText(draft.peek()?.text ?? ""), [editor, text]);
  return { box, editor };
}

function Verdict({ review, fault, editor }: { review?: Review; fault?: Fault; editor?: CodeEditor }) {
  const problems = fault ? [fault] : (review?.warnings ?? []);
  const warnings = problems.length > 0 ? `, with ${counted(problems.length, "warning")}` : "";
  return (
    <div class="stack close" role="status">
      {review && !fault && <p class="callout calm">{`Valid${warnings}: ${review.description}`}</p>}
      {problems.map((problem, index) => (
        <p key={index} class="callout sentence">
          {describeFault(problem)}{" "}
          {problem.line && (
            <button type="button" class="link" onClick={() => editor?.goTo(problem)}>
              Go there
            </button>
          )}
        </p>
      ))}
    </div>
  );
}

export function EditorView({ plan }: { plan: PlanFile | null }) {
  const text = draft.value?.text ?? null;
  const inputs = choices.inputs.value;
  const { box, editor } = useCodeEditor(text ?? "");
  const { value: review, fault } = useAnswer("review", text === null ? null : [text, inputs]);
  useLayoutEffect(() => editor?.mark(fault, review?.warnings ?? []), [editor, fault, review]);
  useLayoutEffect(() => {
    if (draft.peek() === null && plan) {
      void loadPayload(plan);
    }
  }, [plan]);
  const tools = (
    <>
      <button type="button" disabled={!plan} onClick={() => plan && loadPayload(plan)}>
        The plan's payload
      </button>
      <button type="button" onClick={() => replaceDraft(UPDATE_PLAN_EXAMPLE)}>
        An update plan
      </button>
      <button type="button" class="quiet" onClick={() => copyText(text ?? "", "Text copied.")}>
        Copy
      </button>
    </>
  );
  const takesInputs = inputs !== "" || review?.kind === "update_plan" || fault?.code === "index_out_of_range";
  return (
    <div class={fault ? "pair even stale" : "pair even"}>
      <Card title="Editor" tools={tools}>
        <div ref={box} class="code" />
      </Card>
      <div class="stack">
        <Card
          title="Check"
          tools={takesInputs && <TextChoice label="Inputs" name="inputs" hint="those in the file" />}
        >
          <Verdict review={review} fault={fault} editor={editor} />
        </Card>
        {review?.kind === "grouping" && <GroupsTable text={text ?? ""} groups={review.groups} />}
        {review?.kind === "update_plan" && <UpdatesTable records={review.records} />}
      </div>
    </div>
  );
}
