/** Tables as CSV, and charts as SVG. */
export type Cell = string | number | bigint | null;

const PAINT = [
  "fill",
  "fill-opacity",
  "stroke",
  "stroke-width",
  "stroke-dasharray",
  "stroke-linecap",
  "opacity",
  "font-family",
  "font-size",
  "font-weight",
  "text-anchor",
];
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

/** The file cannot see the page's style sheet, so each element takes its colours and font along. */
export function downloadSvg(name: string, chart: SVGSVGElement): void {
  const copy = chart.cloneNode(true) as SVGSVGElement;
  const copies = copy.querySelectorAll("*");
  chart.querySelectorAll("*").forEach((element, index) => {
    const style = getComputedStyle(element);
    copies[index]?.setAttribute(
      "style",
      PAINT.map((key) => `${key}:${style.getPropertyValue(key)}`).join(";"),
    );
  });
  copy.style.background = getComputedStyle(chart.closest(".card") ?? chart).backgroundColor;
  // XML has no way to write control characters.
  const text = new XMLSerializer().serializeToString(copy).replace(/\p{Cc}/gu, " ");
  download(`${name}.svg`, "image/svg+xml", text);
}
