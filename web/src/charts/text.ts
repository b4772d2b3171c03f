/** Fitting text into charts, since SVG neither wraps nor shortens it. */
const MAX_REMEMBERED_TEXTS = 10_000;

const widths = new Map<string, number>();
let ruler: CanvasRenderingContext2D | undefined;

/** In the charts' font. */
export function textPx(text: string): number {
  if (!ruler) {
    ruler = document.createElement("canvas").getContext("2d") as CanvasRenderingContext2D;
    ruler.font = `11px ${getComputedStyle(document.body).fontFamily}`;
  }
  if (widths.size > MAX_REMEMBERED_TEXTS) {
    widths.clear();
  }
  const width = widths.get(text) ?? ruler.measureText(text).width;
  widths.set(text, width);
  return width;
}

function shorten(text: string, roomPx: number, cut: (length: number) => string): string {
  let shown = text;
  for (let length = text.length; length > 1 && textPx(shown) > roomPx; ) {
    length = Math.max(Math.min(length - 1, Math.floor((length * roomPx) / textPx(shown))), 1);
    shown = cut(length);
  }
  return shown;
}

export const clip = (text: string, roomPx: number) =>
  shorten(text, roomPx, (length) => `${text.slice(0, length)}…`);

/** Exporters name a layer by its path in the model, so it is the end that tells it from its neighbours. */
export const clipName = (name: string, roomPx: number) =>
  shorten(name, roomPx, (length) => `…${name.slice(-length)}`);

export function wrap(text: string, roomPx: number): string[] {
  const lines: string[] = [];
  for (const word of text.split(" ")) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length > 0 && textPx(longer) <= roomPx) {
      lines[lines.length - 1] = longer;
    } else {
      lines.push(clip(word, roomPx));
    }
  }
  return lines;
}

const BRIEF_WORDS = 3;

/**
 * Shortens kernels' labels to the family and what tells each from the others of that family. One that stands
 * alone keeps its first few words.
 */
export function distinguish(labels: readonly string[]): string[] {
  const split = labels.map((label) => label.split(" "));
  return split.map(([family = "", ...words]) => {
    const kin = split.filter(([other]) => other === family);
    const own = words.filter((word) => !kin.every((others) => others.includes(word)));
    const shown = kin.length > 1 ? own : words.slice(0, BRIEF_WORDS);
    return [family, ...shown].join(" ") + (shown.length < words.length ? "\u00a0…" : "");
  });
}
