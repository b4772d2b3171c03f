/** What a command is. Each is one file, and one row of the table in main.ts. */
import type { Anyshape } from "../index.js";
import type { Arguments } from "./arguments.js";

export interface Option {
  /** The name of its value, for help. A switch has none. */
  value?: string;
  short?: string;
  help: string;
}

export interface Outcome {
  /** What --json prints. */
  answer: object;
  /** What people get. */
  lines(): string[];
  /** A check did not pass. */
  failed?: boolean;
}

export interface Command {
  summary: string;
  /** What follows the command's name. */
  usage: string;
  description: string;
  options: Record<string, Option>;
  examples: string[];
  run(anyshape: Anyshape, args: Arguments): Outcome | Promise<Outcome>;
}

export const DEVICE_OPTION: Option = {
  value: "NAME",
  help: "cpu, cuda, or part of a device's name in the plan",
};
