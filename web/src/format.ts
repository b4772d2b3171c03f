/** Numbers and names for people. */
import type { Integer, LayerOutline, Sizes } from "anyshape";

export const NONE = "–";

const WHOLE = new Intl.NumberFormat("en");
const SHORT = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const whole = (value: Integer) => WHOLE.format(value);
export const short = (value: number) => SHORT.format(value);
export const counted = (count: number, noun: string) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share: number) =>
  share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
export const signed = (value: number) => `${value > 0 ? "+" : ""}${value.toFixed(1)}%`;
/** With its number, as several layers may have one name. */
export const layerName = (index: number, name = "") => `#${index} ${name}`;
export const shape = (dims: readonly unknown[]) => dims.join("×") || "scalar";

export function time(us: number | null): string {
  if (us === null) {
    return NONE;
  }
  return us < 1000 ? `${us.toFixed(us < 100 ? 2 : 1)} µs` : `${(us / 1000).toFixed(2)} ms`;
}

export const layerTime = ({ us, measured }: LayerOutline) => `${measured ? "" : "≈ "}${time(us)}`;

function scaled(value: number, base: number, units: readonly string[]): string {
  const power = Math.min(Math.floor(Math.log(Math.max(value, 1)) / Math.log(base) + 1e-9), units.length - 1);
  return `${short(value / base ** power)}${units[power]}`;
}

export const byteSize = (bytes: Integer) =>
  scaled(Number(bytes), 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
export const compact = (value: Integer) =>
  value < 10_000 ? String(value) : scaled(Number(value), 1000, ["", "k", "M", "G", "T", "P", "E"]);
export const metric = (value: number, unit: string) =>
  scaled(
    value,
    1000,
    ["", "k", "M", "G", "T", "P"].map((prefix) => ` ${prefix}${unit}`),
  );

export function assignments(values: Sizes | Record<string, Integer | string>): string {
  return Object.entries(values)
    .map(([key, value]) => `${key}=${value}`)
    .join(" ");
}

/** Case and spaces do not matter in the name of a column. */
export function isSameName(a: string, b: string): boolean {
  const plain = (name: string) => name.toLowerCase().replace(/\s/g, "");
  return plain(a) === plain(b);
}
