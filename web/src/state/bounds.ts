/** Bucket bounds as people type them. */
import { parseCount } from "./view.js";

export type Bounds = { bounds: number[]; fault?: undefined } | { bounds?: undefined; fault: string };

const GROUPED_NUMBER = /^\d{1,3}(,\d{3})+$/;

/** Commas alone may part bounds, as on the command line. Beside spaces or before a 0 they may group thousands. */
function ambiguousItem(text: string): string | undefined {
  const items = text.split(/[,;]?\s+|;/).filter(Boolean);
  return items.find((item) => /,0\d/.test(item) || (items.length > 1 && GROUPED_NUMBER.test(item)));
}

/** Sorted, and without repeats. */
export function parseBounds(text: string): Bounds {
  const ambiguous = ambiguousItem(text);
  if (ambiguous) {
    return { fault: `"${ambiguous}" may be one number or several: write thousands without a comma` };
  }
  const words = text.split(/[\s,;]+/).filter(Boolean);
  const wrong = words.find((word) => !parseCount(word) || /^0\d/.test(word));
  if (wrong !== undefined) {
    return { fault: `"${wrong}" is no bound: each is a whole number from 1, of at most 15 digits` };
  }
  const bounds = [...new Set(words.map(Number))].sort((a, b) => a - b);
  return bounds.length > 0 ? { bounds } : { fault: "there must be at least one bound" };
}
