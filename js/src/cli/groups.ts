import type { GroupOfValues, Groups } from "../index.js";
import { parseInteger, usageError } from "./arguments.js";
import type { Command, Outcome } from "./command.js";
import { openFile } from "./files.js";
import { assignments, counted, table } from "./format.js";

function describeAll(answer: Groups): string[] {
  const names = answer.grouping.meta.group_features.map((feature) => feature.name);
  const unreachable = new Set(answer.unreachable_group_ids);
  const rows = answer.benchmark_feature_inputs_by_group.map((values, id) =>
    unreachable.has(id)
      ? [id, ...names.map(() => "-"), "unreachable"]
      : [id, ...values, assignments(answer.benchmark_axis_values_by_group[id] ?? [])],
  );
  return [
    `${counted(answer.group_id_count, "group")}, ${unreachable.size} unreachable. Their representatives:`,
    ...table([["group", ...names, "axes"], ...rows]),
  ];
}

function oneGroup(answer: GroupOfValues): Outcome {
  const state = answer.open ? "open" : "closed";
  return {
    answer,
    lines: () => [`group ${answer.group_id}: buckets ${answer.bucket_indices.join(", ")}; ${state}`],
  };
}

export const groups: Command = {
  summary: "list the groups and their representatives, or find the group of some values",
  usage: "FILE [--values V,V... | --id N]",
  description: `FILE is a plan, a bare grouping payload, or {"meta": payload, "axis_names", "axis_static_values"}.`,
  options: {
    values: { value: "V,V...", help: "one value for each feature" },
    id: { value: "N", help: "give the buckets of this group" },
  },
  examples: ["groups payload.json", "groups payload.json --values 30,27 --json"],

  run(anyshape, args) {
    const [path] = args.positionals(0);
    const list = args.one("values");
    const id = args.one("id");
    if (list !== undefined && id !== undefined) {
      throw usageError("give --values or --id, not both");
    }
    const values = (list ? list.split(",") : []).map((text) => parseInteger(text, "each of --values"));
    const file = openFile(anyshape, path, "plan", "grouping");
    if (list !== undefined) {
      return oneGroup(file.groupOf(values));
    }
    if (id !== undefined) {
      return oneGroup(file.groupById(parseInteger(id, "--id")));
    }
    const answer = file.groups();
    return { answer, lines: () => describeAll(answer) };
  },
};
