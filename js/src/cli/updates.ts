import { encodeJson } from "../json.js";
import { usageError } from "./arguments.js";
import type { Command } from "./command.js";
import { openFile } from "./files.js";
import { assignments } from "./format.js";

export const updates: Command = {
  summary: "validate an update plan and resolve it",
  usage: "FILE [--inputs JSON]",
  description: `FILE is {"plan", "records", "inputs"}, or a bare list of entries.
For the updates of a whole plan at some size, see explain.`,
  options: { inputs: { value: "JSON", help: "the call's inputs as a list, instead of those in the file" } },
  examples: ["updates case.json", "updates entries.json --inputs '[4096, [3, 5]]' --json"],

  run(anyshape, args) {
    const [path] = args.positionals(0);
    const text = args.one("inputs");
    const inputs = text === undefined ? undefined : anyshape.parseJson(text, "--inputs");
    if (inputs !== undefined && !Array.isArray(inputs)) {
      throw usageError("--inputs must be a JSON list", "--inputs");
    }
    const answer = openFile(anyshape, path, "update_plan").resolve(inputs);
    const describe = (entry: object, index: number) =>
      `record ${index}: ${assignments(Object.entries(entry).map(([key, value]) => [key, encodeJson(value)]))}`;
    return {
      answer,
      lines: () => (answer.length > 0 ? answer.map(describe) : ["there are no updates, so nothing was done"]),
    };
  },
};
