/** The command that tunes with the edited bounds. */
import type { PlanSummary, Range, TraceSummary } from "anyshape";
import { useState } from "preact/hooks";
import type { PlanFile, TraceFile } from "../core/service.js";
import { Card } from "../parts/card.js";
import { copyText } from "../state/notice.js";

/** For a POSIX shell. Names come from files, so none may become more than one word. */
function quote(word: string): string {
  return /^[\w./:=,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

const factorsOf = (axis: string) => axis.split("*");

/** Widened to the trace, as a bound beyond the ranges would have no group to time. */
function rangeOption(axis: string, range: Range, trace: TraceSummary): string {
  const column = trace.columns.find(({ name }) => name === axis.toLowerCase()) ?? range;
  const [min, max] = [Math.min(range.min, Number(column.min)), Math.max(range.max, Number(column.max))];
  return `--range ${quote(min === max ? `${axis}=${min}` : `${axis}=${min}:${max}`)}`;
}

/** An axis may be in only one feature, so each keeps out those after it that share one. */
function bucketOptions(features: readonly (readonly [string, readonly unknown[]])[]): string[] {
  const taken = new Set<string>();
  return features.flatMap(([axis, bounds]) => {
    if (factorsOf(axis).some((factor) => taken.has(factor))) {
      return [];
    }
    for (const factor of factorsOf(axis)) {
      taken.add(factor);
    }
    return `--buckets ${quote(`${axis}=${bounds.join(",")}`)}`;
  });
}

export const isAxisOf = ({ axes }: PlanSummary, axis: string) =>
  factorsOf(axis).every((factor) => axes.includes(factor));

/** A plan does not record the words that described a convolution, so those are left to the user. */
function subjectOf({ name, layers, precision }: PlanSummary): string {
  if (name === "conv" && layers.length === 1) {
    return "--conv CONV";
  }
  const file = name.endsWith(".onnx") ? name : `${name}.onnx`;
  return `${quote(file.replace(/^-/, "./-"))} --precision ${precision}`;
}

interface TuneCommandProps {
  plan: PlanFile;
  trace: TraceFile;
  /** The axis on show, with its bounds, and then the others that were edited. */
  edited: readonly (readonly [string, readonly number[]])[];
}

export function TuneCommand({ plan: { summary }, trace, edited }: TuneCommandProps) {
  const [typed, setTyped] = useState<string>();
  const fitsPlan = isAxisOf(summary, edited[0]?.[0] ?? "");
  const subject = typed ?? (fitsPlan ? subjectOf(summary) : "MODEL.onnx");
  const planned = summary.features.map(({ axes, bounds }) => [axes.join("*"), bounds] as const);
  const related = edited.filter(([axis]) => isAxisOf(summary, axis) === fitsPlan);
  const ranges = Object.entries(summary.ranges).map(([axis, range]) =>
    rangeOption(axis, range, trace.summary),
  );
  const options = fitsPlan
    ? [...ranges, ...bucketOptions([...related, ...planned])]
    : [`--trace ${quote(trace.name)}`, ...bucketOptions(related)];
  const parts = ["anyshape tune", subject, ...options, "--output retuned.plan.json"];
  const tools = (
    <>
      <label class="choice">
        <span>Model</span>
        <input class="wide" value={subject} onInput={({ currentTarget }) => setTyped(currentTarget.value)} />
      </label>
      <button type="button" class="primary" onClick={() => copyText(parts.join(" "), "Command copied.")}>
        Copy
      </button>
    </>
  );
  return (
    <Card title="Apply these bounds" tools={tools}>
      <pre class="command">
        {parts.map((part) => (
          <span key={part}>{part} </span>
        ))}
      </pre>
    </Card>
  );
}
