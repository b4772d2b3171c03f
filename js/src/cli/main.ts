#!/usr/bin/env node
/** anyshape-plan. Exit 0 is success, 1 a refused input or a failed check, and 2 wrong usage. */
import { readFileSync } from "node:fs";
import { AnyshapeError, load, stringify } from "../index.js";
import { advise } from "./advise.js";
import { Arguments, usageError } from "./arguments.js";
import { check } from "./check.js";
import type { Command, Option } from "./command.js";
import { diff } from "./diff.js";
import { explain } from "./explain.js";
import { printable, table } from "./format.js";
import { groups } from "./groups.js";
import { merge } from "./merge.js";
import { updates } from "./updates.js";
import { view } from "./view.js";

const COMMANDS = new Map<string, Command>([
  ["check", check],
  ["groups", groups],
  ["updates", updates],
  ["explain", explain],
  ["advise", advise],
  ["diff", diff],
  ["merge", merge],
  ["view", view],
]);

const COMMON_OPTIONS: Record<string, Option> = {
  json: { help: "print JSON, for programs" },
  help: { short: "h", help: "print this" },
};

function indented(rows: string[][]): string[] {
  return table(rows).map((line) => `  ${line}`);
}

function overview(): string[] {
  return [
    "Usage: anyshape-plan COMMAND [ARGUMENTS] [--json]",
    "",
    "Answers questions about anyshape plans with the runtime's own code. It needs no GPU.",
    "",
    ...indented([...COMMANDS].map(([name, command]) => [name, command.summary])),
    "",
    'For options and examples, run "anyshape-plan COMMAND --help". A file named - is standard input.',
    "Exit status: 0 success, 1 a refused input or a failed check, 2 wrong usage.",
  ];
}

function help(name: string, command: Command): string[] {
  const options = Object.entries({ ...command.options, ...COMMON_OPTIONS }).map(([long, option]) => [
    `${option.short ? `-${option.short}, ` : ""}--${long} ${option.value ?? ""}`,
    option.help,
  ]);
  return [
    `Usage: anyshape-plan ${name} ${command.usage}`,
    "",
    `${command.summary.charAt(0).toUpperCase()}${command.summary.slice(1)}.`,
    ...command.description.split("\n"),
    "",
    "Options:",
    ...indented(options),
    "",
    "Examples:",
    ...command.examples.map((example) => `  anyshape-plan ${example}`),
  ];
}

function print(lines: string[]): number {
  process.stdout.write(printable(lines));
  return 0;
}

async function run([name, ...argv]: string[]): Promise<number> {
  if (name === "help" || name === "--help" || name === "-h") {
    return COMMANDS.has(argv[0] ?? "") ? run([...argv, "--help"]) : print(overview());
  }
  if (name === "--version") {
    return print([
      JSON.parse(readFileSync(new URL("../../../package.json", import.meta.url), "utf8")).version,
    ]);
  }
  const command = COMMANDS.get(name ?? "");
  if (name === undefined || !command) {
    const problem = name === undefined ? "a command is missing" : `there is no command "${name}"`;
    throw usageError(`${problem}; the commands are ${[...COMMANDS.keys()].join(", ")}`);
  }
  const args = new Arguments(argv, { ...command.options, ...COMMON_OPTIONS });
  if (args.has("help")) {
    return print(help(name, command));
  }
  const outcome = await command.run(await load(), args);
  process.stdout.write(args.has("json") ? stringify(outcome.answer) : printable(outcome.lines()));
  return outcome.failed ? 1 : 0;
}

function report(error: AnyshapeError, argv: string[]): number {
  const isUsage = error.code === "invalid_argument";
  if (argv.includes("--json")) {
    process.stdout.write(stringify({ error: error.toJSON() }));
  } else {
    const place = [error.file ?? "anyshape-plan", error.line, error.column].filter(Boolean).join(":");
    const pointer = error.file && error.path.startsWith("/") ? ` at ${error.path}` : "";
    const name = COMMANDS.has(argv[0] ?? "") ? `${argv[0]} ` : "";
    const hint = isUsage ? [`For help, run "anyshape-plan ${name}--help".`] : [];
    process.stderr.write(printable([`${place}: ${error.message} [${error.code}${pointer}]`, ...hint]));
  }
  return isUsage ? 2 : 1;
}

// A reader such as `head` may stop early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") {
    process.stderr.write(`anyshape-plan: cannot write the output: ${error.message}\n`);
    process.exit(1);
  }
});

const argv = process.argv.slice(2);
try {
  process.exitCode = await run(argv);
} catch (error) {
  if (!(error instanceof AnyshapeError)) {
    throw error;
  }
  process.exitCode = report(error, argv);
}
