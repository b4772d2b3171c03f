/** The items of a ragged batch, and their form as text: "480x640, 333x500". */
import type { PlanSummary, Sizes } from "anyshape";
import { isSameName } from "../format.js";
import { isStreamAxis, STREAM_OFFSET } from "./streams.js";

export const ITEM_COUNT = "item_count";
export const TOTAL_SIZE = "total_size";
export const MAX_ITEMS = 1024;

export const isItemAxis = ({ ragged }: PlanSummary, axis: string) =>
  !ragged || (axis !== ITEM_COUNT && axis !== TOTAL_SIZE);

/** One that the model itself has, and so has a range of the user's. */
export const isModelAxis = (summary: PlanSummary, axis: string) =>
  isItemAxis(summary, axis) && !isStreamAxis(summary, axis);

/** A batch's total follows from its items, and a stream's offset changes no shape. */
export const isChosenAxis = ({ ragged, stream }: PlanSummary, axis: string) =>
  !(ragged && axis === TOTAL_SIZE) && !(stream && axis === STREAM_OFFSET);

/** Those that a list gives for each item: the ones that vary, or all if none does. */
export function listedAxes(summary: PlanSummary): string[] {
  const axes = summary.axes.filter((axis) => isItemAxis(summary, axis));
  const varying = axes.filter((axis) => summary.ranges[axis]?.min !== summary.ranges[axis]?.max);
  return varying.length > 0 ? varying : axes;
}

export type Items = { items: Sizes[]; fault?: undefined } | { items?: undefined; fault: string };

export function parseItems(text: string, axes: readonly string[]): Items {
  // Where other commas have a space after them, one without may group thousands.
  const grouped = /,\s/.test(text) ? text.match(/\d+,\d{3}(?!\d)/) : null;
  const words = text
    .replace(/\s*[x×*]\s*/gi, "x")
    .split(/[\s,;]+/)
    .filter(Boolean);
  const padded = words.find((word) => /(^|x)0\d/.test(word));
  if (grouped || padded) {
    return { fault: `"${grouped?.[0] ?? padded}" is ambiguous: write thousands without a comma or a space` };
  }
  const wrong = words.find(
    (word) => !/^\d{1,15}(x\d{1,15})*$/.test(word) || word.split("x").length !== axes.length,
  );
  if (wrong !== undefined) {
    return { fault: `"${wrong}" is no size: write ${axes.join(" x ")} in whole numbers` };
  }
  if (words.length < 1 || words.length > MAX_ITEMS) {
    return { fault: `give the sizes of 1 to ${MAX_ITEMS} items` };
  }
  const sizesOf = (word: string) => word.split("x").map((size, index) => [axes[index], Number(size)]);
  return { items: words.map((word) => Object.fromEntries(sizesOf(word))) };
}

/** An axis that a row lacks takes its size in `fallback`. */
export function writeItems(rows: readonly Sizes[], axes: readonly string[], fallback: Sizes): string {
  const sizeOf = (row: Sizes, axis: string) =>
    Object.entries(row).find(([name]) => isSameName(name, axis))?.[1] ?? fallback[axis];
  return rows.map((row) => axes.map((axis) => sizeOf(row, axis)).join("x")).join(", ");
}
