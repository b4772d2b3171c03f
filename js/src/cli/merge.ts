import { decodeAnswer } from "../json.js";
import { usageError } from "./arguments.js";
import type { Command } from "./command.js";
import { isSavedSession, openFile, replaceFile } from "./files.js";
import { counted } from "./format.js";

export const merge: Command = {
  summary: "join the shards of a tuning, or the plans of several devices",
  usage: "PLAN PLAN... [--output FILE]",
  description: `The plans must have the same network, ranges and buckets. A conflict, such as two times for one
candidate, is refused by name, and nothing is written.`,
  options: { output: { value: "FILE", short: "o", help: "where to write the plan (standard output)" } },
  examples: ["merge shard-*.json --output resnet.plan.json"],

  run(anyshape, args) {
    const [first, ...others] = args.positionals(0, Number.POSITIVE_INFINITY);
    const output = args.one("output");
    if (output !== undefined && isSavedSession(output)) {
      throw usageError(
        `${output} is a saved session, whose weights a plan would replace; give another --output`,
      );
    }
    const merged = openFile(anyshape, first, "plan").merge(
      ...others.map((path) => openFile(anyshape, path, "plan")),
    );
    const text = merged.text();
    if (output === undefined) {
      return { answer: decodeAnswer(text), lines: () => text.trimEnd().split("\n") };
    }
    replaceFile(output, text);
    const { devices } = merged.summary();
    return {
      answer: { output, devices },
      lines: () => [
        `wrote ${output} from ${counted(others.length + 1, "plan")}`,
        ...devices.map((device) => `  ${device.name}: ${counted(device.candidate_count, "candidate")}`),
      ],
    };
  },
};
