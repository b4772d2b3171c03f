/** Reading a command line. */
import { parseArgs } from "node:util";
import { AnyshapeError } from "../index.js";
import type { Option } from "./command.js";

export function usageError(message: string, path = ""): AnyshapeError {
  return new AnyshapeError({ code: "invalid_argument", path, message });
}

export function parseInteger(text: string, what: string): bigint {
  if (!/^\s*[+-]?\d+\s*$/.test(text)) {
    throw usageError(`${what} must be a whole number, not "${text}"`, what);
  }
  return BigInt(text);
}

/** From words such as "height=480", or "height=480,width=613". */
export function parseSizes(words: readonly string[]): Record<string, bigint> {
  const sizes = new Map<string, bigint>();
  for (const word of words.flatMap((list) => list.split(/,|\s+(?=\S+=)/))) {
    const cut = word.lastIndexOf("=");
    const axis = word.slice(0, cut).trim();
    if (cut < 1) {
      throw usageError(`"${word}" must be a size, such as height=480`);
    }
    if (sizes.has(axis)) {
      throw usageError(`${axis} is given twice`, axis);
    }
    sizes.set(axis, parseInteger(word.slice(cut + 1), axis));
  }
  return Object.fromEntries(sizes);
}

interface Word {
  /** Undefined for a positional one. */
  option: string | undefined;
  text: string;
}

export class Arguments {
  /** In the order given. */
  readonly words: Word[] = [];

  constructor(argv: string[], options: Record<string, Option>) {
    const config = Object.entries(options).map(([name, { value, short }]) => [
      name,
      { type: value ? "string" : "boolean", ...(short ? { short } : {}) },
    ]);
    const { tokens } = parseArgs({
      args: argv,
      options: Object.fromEntries(config),
      strict: false,
      tokens: true,
    });
    for (const token of tokens) {
      if (token.kind === "positional") {
        this.words.push({ option: undefined, text: token.value });
      } else if (token.kind === "option") {
        const option = Object.hasOwn(options, token.name) ? options[token.name] : undefined;
        const hasValue = token.value !== undefined && (token.inlineValue || !token.value.startsWith("--"));
        if (!option) {
          throw usageError(`there is no option ${token.rawName}`, token.rawName);
        }
        if (hasValue !== Boolean(option.value)) {
          throw usageError(`${token.rawName} takes ${option.value ?? "no value"}`, token.rawName);
        }
        this.words.push({ option: token.name, text: token.value ?? "" });
      }
    }
  }

  /** Every value of an option, or with undefined the positional words. */
  all(option: string | undefined): string[] {
    return this.words.filter((word) => word.option === option).map((word) => word.text);
  }

  has(option: string): boolean {
    return this.all(option).length > 0;
  }

  one(option: string): string | undefined {
    const values = this.all(option);
    if (values.length > 1) {
      throw usageError(`--${option} is given twice`, `--${option}`);
    }
    return values[0];
  }

  integer(option: string): number | undefined {
    const text = this.one(option);
    return text === undefined ? undefined : Number(parseInteger(text, `--${option}`));
  }

  /** The first positional word, and the others, of which there must be from `least` to `most`. */
  positionals(least: number, most = least): [string, ...string[]] {
    const [first, ...others] = this.all(undefined);
    if (first === undefined || others.length < least) {
      throw usageError("a file is missing");
    }
    if (others.length > most) {
      throw usageError(`"${others[most]}" is one argument too many`);
    }
    return [first, ...others];
  }
}
