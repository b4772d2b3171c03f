/** The command that tunes with the bounds on show. */
import type { PlanSummary, TraceSummary } from "anyshape";
import type { PlanFile } from "../core/service.js";
import { isSameName } from "../format.js";
import { Card } from "../parts/card.js";
import { TextChoice } from "../parts/fields.js";
import { parseBounds } from "../state/bounds.js";
import type { OpenTrace } from "../state/files.js";
import { copyText } from "../state/notice.js";
import { PASTED_NAME } from "../state/sources.js";
import { isStreamAxis } from "../state/streams.js";
import { choices } from "../state/view.js";

type AxisBounds = readonly [axis: string, bounds: readonly unknown[]];

/** For a POSIX shell. Names come from files and links, so none may become more than one word. */
function quote(word: string): string {
  return /^[\w./:=,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

const quotePath = (path: string) => quote(path.replace(/^-/, "./-"));

export const factorsOf = (axis: string) => axis.split("*");

export const isAxisOf = ({ axes }: PlanSummary, axis: string) =>
  factorsOf(axis).every((factor) => axes.includes(factor));

/** Widened to the trace, as a bound beyond the ranges would have no group to time. */
export function widenedRanges({ ranges }: PlanSummary, { columns }: TraceSummary): PlanSummary["ranges"] {
  const widened = Object.entries(ranges).map(([axis, range]) => {
    const { min, max } = columns.find(({ name }) => isSameName(name, axis)) ?? range;
    return [axis, { min: Math.min(range.min, Number(min)), max: Math.max(range.max, Number(max)) }];
  });
  return Object.fromEntries(widened);
}

function sizeOptions(plan: PlanSummary | undefined, trace: OpenTrace): string[] {
  if (!plan) {
    return [`--trace ${trace.name === PASTED_NAME ? "TRACE.csv" : quotePath(trace.name)}`];
  }
  const ranges = Object.entries(widenedRanges(plan, trace.summary))
    .filter(([axis]) => !isStreamAxis(plan, axis))
    .map(
      ([axis, { min, max }]) => `--range ${quote(min === max ? `${axis}=${min}` : `${axis}=${min}:${max}`)}`,
    );
  return plan.stream ? [`--stream ${quote(plan.stream.axis)}`, ...ranges] : ranges;
}

/** An axis may be in only one feature, so each keeps out those after it that share one. */
function bucketOptions(features: readonly AxisBounds[]): string[] {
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

/** A plan does not record the words that described a convolution, so those are left to the user. */
function defaultSubject(plan: PlanSummary | undefined): string {
  if (!plan) {
    return "MODEL.onnx";
  }
  if (plan.name === "conv" && plan.layers.length === 1) {
    return "--conv CONV";
  }
  return plan.name.endsWith(".onnx") ? plan.name : `${plan.name}.onnx`;
}

function subjectOptions(subject: string, plan: PlanSummary | undefined): string[] {
  const conv = subject.match(/^--conv[\s=]+(.*)$/s)?.[1];
  if (conv !== undefined) {
    return [`--conv ${quote(conv)}`];
  }
  return [quotePath(subject), ...(plan ? [`--precision ${plan.precision}`] : [])];
}

/**
 * `tune` carries on a file that it wrote with the same options, and refuses any other. So the name holds a hash
 * of the options: the same command resumes, and the next round neither fails nor replaces a plan.
 */
function outputName(options: readonly string[], trace: TraceSummary): string {
  const text = `${options} ${trace.columns.map(({ min, max }) => [min, max])}`;
  const hash = Array.from(text).reduce((sum, letter) => (Math.imul(sum, 31) + letter.charCodeAt(0)) >>> 0, 0);
  return `retuned-${hash.toString(36)}.plan.json`;
}

interface TuneCommandProps {
  plan: PlanFile | null;
  trace: OpenTrace;
  axis: string;
  /** Undefined while the field holds a mistake. */
  bounds: readonly number[] | undefined;
}

/** The command's parts, or why there is none. */
function commandOf({ plan, trace, axis, bounds }: TuneCommandProps): string[] | string {
  const summary = plan?.summary;
  const isTraced = (factor: string) => trace.summary.columns.some(({ name }) => isSameName(name, factor));
  const others = Object.entries(choices.bounds.value)
    .filter(([other]) => (summary ? isAxisOf(summary, other) : factorsOf(other).every(isTraced)))
    .map(([other, text]) => [other, parseBounds(text).bounds] as const);
  const chosen = [[axis, bounds] as const, ...others];
  const broken = chosen.find(([, values]) => !values);
  if (broken) {
    return `There is no command until the bounds of ${broken[0]} are valid.`;
  }
  const planned =
    summary?.features.map((feature): AxisBounds => [feature.axes.join("*"), feature.bounds]) ?? [];
  const options = [
    ...subjectOptions(choices.model.value.trim() || defaultSubject(summary), summary),
    ...sizeOptions(summary, trace),
    ...bucketOptions([...(chosen as AxisBounds[]), ...planned]),
  ];
  return ["anyshape tune", ...options, `--output ${outputName(options, trace.summary)}`];
}

export function TuneCommand(props: TuneCommandProps) {
  const command = commandOf(props);
  const parts = typeof command === "string" ? [] : command;
  const copy = () => copyText(parts.join(" "), "Command copied.");
  const tools = (
    <>
      <TextChoice label="Model" name="model" hint={defaultSubject(props.plan?.summary)} />
      <button type="button" class="primary" disabled={parts.length === 0} onClick={copy}>
        Copy
      </button>
    </>
  );
  return (
    <Card title="Apply these bounds" tools={tools}>
      {parts.length === 0 ? (
        <p class="note">{command}</p>
      ) : (
        <pre class="command">
          {parts.map((part) => (
            <span key={part}>{part} </span>
          ))}
        </pre>
      )}
    </Card>
  );
}
