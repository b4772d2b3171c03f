import type { AxisAdvice, Score } from "../index.js";
import type { Command } from "./command.js";
import { openFile } from "./files.js";
import { counted, table } from "./format.js";

function describeAxis(advice: AxisAdvice, calls: number): string[] {
  const row = (name: string, score: Score) => [
    name,
    score.mean_distance.toFixed(1),
    `${(score.mean_relative * 100).toFixed(1)}%`,
    score.max_distance,
    score.bounds.join(","),
  ];
  return [
    `${advice.axis}: ${counted(calls, "call")}, ${advice.distinct} distinct, from ${advice.min} to ${advice.max}`,
    ...table([
      ["", "mean distance", "relative", "worst", "bounds"],
      row("advised", advice),
      row("powers of two", advice.powers_of_two),
    ]),
  ];
}

export const advise: Command = {
  summary: "find the bucket bounds that suit a trace of real sizes",
  usage: "TRACE [--axis AXIS]... [--buckets N]",
  description: `A group is timed at its representative, which is its upper bound. These bounds give the least
mean distance from the calls to their representatives. TRACE is CSV or JSON Lines.`,
  options: {
    axis: {
      value: "AXIS",
      help: "a column, or a product such as 'height*width'; may be repeated (every column)",
    },
    buckets: { value: "N", help: "the most for each axis (8)" },
  },
  examples: ["advise speech.csv --axis frames --buckets 6", "advise images.csv --axis height --axis width"],

  run(anyshape, args) {
    const [path] = args.positionals(0);
    const options = {
      axes: args.all("axis").flatMap((list) => list.split(",")),
      buckets: args.integer("buckets"),
    };
    const answer = openFile(anyshape, path, "trace").advise(options);
    const warnings = answer.skipped_columns
      .filter((column) => column.has_sizes)
      .map(({ name, line, message }) => `warning: ${name} is left out, as in line ${line} ${message}`);
    return {
      answer,
      lines: () => [
        ...warnings,
        ...answer.axes.flatMap((axis) => ["", ...describeAxis(axis, answer.calls)]).slice(1),
      ],
    };
  },
};
