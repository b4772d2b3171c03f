import type { Change, Diff } from "../index.js";
import { usageError } from "./arguments.js";
import type { Command } from "./command.js";
import { openFile } from "./files.js";
import { counted, signedPercent, table, time } from "./format.js";

const SHOWN_CHANGES = 20;

function parsePercent(text: string | undefined): number | undefined {
  if (text !== undefined && !/^(\d+\.?\d*|\.\d+)%?$/.test(text)) {
    throw usageError(`--fail-over takes a percentage such as 5%, not "${text}"`, "--fail-over");
  }
  return text === undefined ? undefined : Number.parseFloat(text);
}

function describeChange(change: Change): string[] {
  const unmatched = change.after_us === null ? "lost" : "new";
  return [
    String(change.layer ?? ""),
    (change.name ?? "(whole network)") + (change.variant > 0 ? ` in variant ${change.variant}` : ""),
    String(change.group_id),
    time(change.before_us),
    time(change.after_us),
    change.percent === null ? unmatched : signedPercent(change.percent),
    change.fails ? "FAILS" : "",
    change.winner_changed ? `${change.before} -> ${change.after}` : (change.after ?? change.before ?? ""),
  ];
}

function describe(answer: Diff, limit: number | undefined, shownCount: number): string[] {
  const shown = answer.changes.slice(0, shownCount);
  const devices = [...new Set(shown.map((change) => change.device))];
  const header = ["#", "layer", "group", "before", "after", "change", "", "winner"];
  const tables = devices.flatMap((device) => [
    `on ${device}`,
    ...table([header, ...shown.filter((change) => change.device === device).map(describeChange)]),
  ]);
  const hidden = answer.changes.length - shown.length;
  const total = answer.total_percent === null ? "" : `; in total ${signedPercent(answer.total_percent)}`;
  const counts = `${counted(answer.changed_winners, "changed winner")}, ${answer.lost} lost, ${answer.gained} new`;
  const verdict = answer.failed ? `failed: ${answer.regressions} lost or` : "passed: none lost or";
  return [
    ...answer.notes.map((note) => `note: ${note}`),
    ...tables,
    ...(hidden > 0 ? [`and ${hidden} more; --all lists them`] : []),
    `${counted(answer.compared, "time")} compared: ${answer.changes.length > 0 ? counts + total : "no changes"}`,
    ...(limit === undefined ? [] : [`${verdict} slower by over ${limit}%`]),
  ];
}

export const diff: Command = {
  summary: "compare the winners and timings of two plans",
  usage: "BEFORE AFTER [--fail-over PERCENT]",
  description: "Lists each layer and group whose winner or time changed, the worst first.",
  options: {
    "fail-over": { value: "PERCENT", help: "exit with 1 if a time rises by more than this, or is lost" },
    all: { help: `list every change, not only the worst ${SHOWN_CHANGES}` },
  },
  examples: ["diff main.plan.json branch.plan.json --fail-over 5%"],

  run(anyshape, args) {
    const [before, after = ""] = args.positionals(1);
    const failOverPercent = parsePercent(args.one("fail-over"));
    const answer = openFile(anyshape, before, "plan").diff(openFile(anyshape, after, "plan"), {
      failOverPercent,
    });
    const shownCount = args.has("all") ? Number.POSITIVE_INFINITY : SHOWN_CHANGES;
    return { answer, failed: answer.failed, lines: () => describe(answer, failOverPercent, shownCount) };
  },
};
