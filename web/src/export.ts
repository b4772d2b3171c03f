/** Tables as CSV, and charts as SVG. */
import { wrap } from "./charts/text.js";

export type Cell = string | number | bigint | null;

const KEEP_DOWNLOAD_MS = 60_000;

function download(name: string, type: string, text: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), KEEP_DOWNLOAD_MS);
}

/** A spreadsheet would run text that starts like a formula, so that gets an apostrophe before it. */
function csvCell(cell: Cell): string {
  if (typeof cell !== "string") {
    return String(cell ?? "");
  }
  const text = /^\s*[=+\-@＝＋－＠]|^[\t\r\n]/.test(cell) ? `'${cell}` : cell;
  return `"${text.replaceAll('"', '""')}"`;
}

/** The byte-order mark makes Excel read UTF-8. */
export function downloadCsv(name: string, rows: readonly (readonly Cell[])[]): void {
  const lines = rows.map((row) => `${row.map(csvCell).join(",")}\r\n`);
  download(`${name}.csv`, "text/csv", `\uFEFF${lines.join("")}`);
}

/** The attributes of SVG 1.1 that carry what the style sheet gives an element. */
const COLOURS = ["fill", "stroke"];
const STYLES = [
  "stroke-width",
  "stroke-dasharray",
  "stroke-linecap",
  "opacity",
  "font-size",
  "font-weight",
  "text-anchor",
];
const MARGIN_PX = 12;
const CAPTION_LINE_PX = 16;

function svgElement(tag: string, attributes: Record<string, string | number>): SVGElement {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) {
    element.setAttribute(name, String(value));
  }
  return element;
}

/** A computed colour as #rrggbb and an opacity. Other renderers do not read the form `color(srgb …)`. */
function plainPaint(paint: string): [paint: string, opacity: number] {
  if (!/^(rgb|color)/.test(paint)) {
    return [paint.replaceAll('"', ""), 1];
  }
  const [red = 0, green = 0, blue = 0, alpha = 1] = paint.match(/[\d.]+(e-\d+)?/g)?.map(Number) ?? [];
  const scale = paint.startsWith("color") ? 255 : 1;
  const digits = [red, green, blue].map((part) =>
    Math.round(part * scale)
      .toString(16)
      .padStart(2, "0"),
  );
  return [`#${digits.join("")}`, alpha];
}

function writeStyle(copy: Element, style: CSSStyleDeclaration): void {
  copy.removeAttribute("style");
  copy.removeAttribute("class");
  for (const name of COLOURS) {
    const [paint, opacity] = plainPaint(style.getPropertyValue(name));
    copy.setAttribute(name, paint);
    copy.setAttribute(`${name}-opacity`, String(opacity));
  }
  for (const name of STYLES) {
    copy.setAttribute(name, style.getPropertyValue(name).replaceAll("px", ""));
  }
}

/** The file cannot see the page, so it takes along its colours, its background and a caption. */
export function downloadSvg(name: string, chart: SVGSVGElement, caption: string): void {
  const copy = chart.cloneNode(true) as SVGSVGElement;
  const copies = copy.querySelectorAll("*");
  for (const [index, element] of chart.querySelectorAll("*").entries()) {
    writeStyle(copies[index] as Element, getComputedStyle(element));
  }
  const card = getComputedStyle(chart.closest(".card") ?? chart);
  const lines = wrap(caption, chart.width.baseVal.value);
  const top = 2 * MARGIN_PX + lines.length * CAPTION_LINE_PX;
  const width = Math.ceil(chart.width.baseVal.value) + 2 * MARGIN_PX;
  const height = Math.ceil(chart.height.baseVal.value) + top + MARGIN_PX;
  const viewBox = `0 0 ${width} ${height}`;
  const picture = svgElement("svg", { width, height, viewBox, "font-family": card.fontFamily });
  picture.append(svgElement("rect", { width, height, fill: plainPaint(card.backgroundColor)[0] }));
  for (const [index, line] of lines.entries()) {
    const y = MARGIN_PX + (index + 0.7) * CAPTION_LINE_PX;
    const text = svgElement("text", { x: MARGIN_PX, y, fill: plainPaint(card.color)[0], "font-size": 11 });
    picture.appendChild(text).append(line);
  }
  const drawing = svgElement("g", { transform: `translate(${MARGIN_PX} ${top})` });
  picture.appendChild(drawing).append(...copy.childNodes);
  // XML has no way to write control characters.
  const text = new XMLSerializer().serializeToString(picture).replace(/\p{Cc}/gu, " ");
  download(`${name}.svg`, "image/svg+xml", text);
}
