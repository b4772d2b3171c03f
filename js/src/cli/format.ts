/** Text for people. */
import type { Integer } from "../index.js";

const NUMERIC = /^([+-]?[\d.]+ ?(%|µs)?|-|)$/;
/** A longer cell pushes the rest of its row aside, rather than padding every row. */
const MAX_COLUMN_WIDTH = 100;

/** Columns of numbers are aligned to the right. The first row is the header. */
export function table(rows: readonly (readonly (string | Integer)[])[]): string[] {
  const cells = rows.map((row) => row.map(String));
  const columns = (cells[0] ?? []).map((_, index) => ({
    width: Math.min(
      cells.reduce((widest, row) => Math.max(widest, row[index]?.length ?? 0), 0),
      MAX_COLUMN_WIDTH,
    ),
    numeric: cells.slice(1).every((row) => NUMERIC.test(row[index] ?? "")),
  }));
  return cells.map((row) =>
    columns
      .map(({ width, numeric }, index) => (row[index] ?? "")[numeric ? "padStart" : "padEnd"](width))
      .join("  ")
      .trimEnd(),
  );
}

export function time(us: number | null): string {
  return us === null ? "-" : `${us.toFixed(us < 100 ? 2 : 1)} µs`;
}

export function signedPercent(percent: number): string {
  return `${percent > 0 ? "+" : ""}${percent.toFixed(1)}%`;
}

export function byteSize(bytes: Integer): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(Number(bytes), 1)) / 10), 4);
  return power === 0 ? `${bytes} bytes` : `${(Number(bytes) / 1024 ** power).toFixed(1)} ${" KMGT"[power]}iB`;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function assignments(entries: Iterable<readonly [string, string | Integer]>): string {
  return Array.from(entries, ([key, value]) => `${key}=${value}`).join(" ");
}

/** Names come from strangers' files, and must not drive the terminal or forge a line. */
export function printable(lines: readonly string[]): string {
  return lines.map((line) => `${line.replace(/\p{Cc}/gu, "\uFFFD")}\n`).join("");
}
