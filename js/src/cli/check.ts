import type { Warning } from "../index.js";
import { parseSizes, usageError } from "./arguments.js";
import { type Command, DEVICE_OPTION } from "./command.js";
import { openFile } from "./files.js";
import { counted } from "./format.js";

function describeWarning({ line, column, message, code }: Warning): string {
  return `warning: ${line ? `line ${line}, column ${column}: ` : ""}${message} [${code}]`;
}

export const check: Command = {
  summary: "validate a plan, a grouping payload or an update plan",
  usage: "FILE [--model MODEL] [--trace TRACE [AXIS=SIZE...]]",
  description: `Tells the three apart by content. It also warns of unreachable or untuned groups, of winners
within noise, of winners that this version of the kernels no longer offers or has changed, and of
unknown or repeated keys.`,
  options: {
    model: { value: "MODEL", help: "check the plan as a session of this ONNX file would use it" },
    trace: {
      value: "TRACE",
      help: "warn of calls that the plan suits badly; AXIS=SIZE fills a missing column",
    },
    "call-column": {
      value: "NAME",
      help: "for a plan for batches: neighbouring rows with one value there are one call",
    },
    device: DEVICE_OPTION,
    strict: { help: "exit with 1 if there is a warning" },
  },
  examples: ["check resnet.plan.json", "check resnet.plan.json --trace sizes.csv batch=8 --strict"],

  run(anyshape, args) {
    const tracePath = args.one("trace");
    const [path, ...words] = args.positionals(0, tracePath === undefined ? 0 : Number.POSITIVE_INFINITY);
    const sizes = parseSizes(words);
    const file = openFile(anyshape, path, "plan", "grouping", "update_plan");
    const modelPath = args.one("model");
    if (file.kind !== "plan" && (tracePath !== undefined || modelPath !== undefined || args.has("device"))) {
      throw usageError(`--model, --trace and --device need a whole plan, which ${path} is not`);
    }
    const callColumn = args.one("call-column");
    if (callColumn !== undefined && tracePath === undefined) {
      throw usageError("--call-column names a column of a --trace");
    }
    const trace = tracePath === undefined ? undefined : openFile(anyshape, tracePath, "trace");
    const model = modelPath === undefined ? undefined : openFile(anyshape, modelPath, "model");
    const answer = file.check({ model, trace, sizes, callColumn, device: args.one("device") });
    const { warnings } = answer;
    return {
      answer,
      failed: args.has("strict") && warnings.length > 0,
      lines: () => [
        `${path}: valid ${answer.description}`,
        ...warnings.map(describeWarning),
        ...(warnings.length > 0 ? [counted(warnings.length, "warning")] : []),
      ],
    };
  },
};
