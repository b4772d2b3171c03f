// Tables as CSV, and charts as SVG that librsvg draws as the browser does.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { file, planText } from "../js/support.js";
import { pick, showTab } from "./browser.js";
import { plan, planPath, streamPlanPath, tracePath } from "./fixtures.js";
import { card, exported, pageTests, setSizes } from "./page.js";

const test = pageTests([planPath]);

/** Each tab with its charts, and any file that is opened for them. */
const CHARTS = [
  ["Layers", ["Where the time goes", "Candidates", "Roofline"]],
  ["Graph", ["Graph"]],
  ["Groups", ["Bucket map"]],
  ["Buckets", ["Calls by size"]],
  ["Compare", ["Changed times"]],
  ["Layers", ["Stream"], streamPlanPath()],
];

/** In the page, which only decodes it: the share of a PNG's pixels that have each colour, as "r,g,b,a". */
async function countColours(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const bitmap = await createImageBitmap(new Blob([bytes]));
  const context = new OffscreenCanvas(bitmap.width, bitmap.height).getContext("2d");
  context.drawImage(bitmap, 0, 0);
  const { data } = context.getImageData(0, 0, bitmap.width, bitmap.height);
  const counts = new Map();
  for (const pixel of new Uint32Array(data.buffer)) {
    counts.set(pixel, (counts.get(pixel) ?? 0) + 1);
  }
  return [...counts].map(([pixel, count]) => [
    [...new Uint8Array(Uint32Array.of(pixel).buffer)],
    (4 * count) / data.length,
  ]);
}

/** In the page: the card's background, then the opaque fills of the chart's larger shapes. */
function coloursOfChart(region) {
  const context = new OffscreenCanvas(1, 1).getContext("2d");
  const resolve = (colour) => {
    context.clearRect(0, 0, 1, 1);
    context.fillStyle = colour;
    context.fillRect(0, 0, 1, 1);
    return [...context.getImageData(0, 0, 1, 1).data];
  };
  const shapes = [
    ...region.querySelector("svg").querySelectorAll("rect, path.bars, path[style], circle.winner"),
  ];
  const fills = shapes
    .filter((shape) => shape.getBBox().width > 8 && !shape.closest("defs"))
    .map((shape) => getComputedStyle(shape).fill);
  const opaque = [...new Set(fills)]
    .filter((fill) => /^(rgb|color)/.test(fill))
    .map(resolve)
    .filter((colour) => colour[3] === 255);
  return [resolve(getComputedStyle(region).backgroundColor), ...opaque];
}

for (const colorScheme of ["light", "dark"]) {
  test(`librsvg draws every exported chart in its ${colorScheme} colours`, async (first, open) => {
    const page = await open(first.url(), { colorScheme });
    await pick(
      page,
      file("a.json", planText({ layers: 4 })),
      file("b.json", planText({ layers: 4, seed: 2 })),
      tracePath,
    );
    for (const [tab, names, path] of CHARTS) {
      await (path && pick(page, path));
      await showTab(page, tab);
      for (const name of names) {
        const png = execFileSync("rsvg-convert", { input: await exported(page, name, "SVG") });
        const drawn = await page.evaluate(countColours, png.toString("base64"));
        const shareOf = (wanted) =>
          drawn
            .filter(([colour]) => colour.every((part, index) => Math.abs(part - wanted[index]) <= 1))
            .reduce((sum, [, share]) => sum + share, 0);
        const [background, ...fills] = await card(page, name).evaluate(coloursOfChart);
        assert.ok(
          drawn.every(([colour]) => colour[3] === 255),
          `${name} is see-through`,
        );
        assert.ok(
          shareOf(background) > 0.1 && shareOf(background) < 0.995,
          `${name} lacks its background or is blank`,
        );
        assert.ok(shareOf([0, 0, 0, 255]) === 0, `${name} has a fill that librsvg does not know`);
        assert.deepEqual(
          fills.filter((fill) => shareOf(fill) === 0),
          [],
          name,
        );
      }
    }
  });
}

test("exports say at what size their times hold, and which are estimates", async (page) => {
  for (const [height, source] of [
    [300, "timed at the group's samples"],
    [900, "estimated"],
  ]) {
    await setSizes(page, { height, width: 100 });
    const { layers, group_id } = plan.explain({ height, width: 100 });
    const [header, ...lines] = (await exported(page, "Layers", "CSV")).trim().split("\r\n");
    assert.match(header, /^"index","layer","us","source",.*,"size","group"$/);
    assert.equal(lines.length, layers.length);
    assert.ok(lines[0].startsWith(`0,"conv0",${layers[0].us},"${source}",`), lines[0]);
    assert.ok(lines[0].endsWith(`,"batch=2 height=${height} width=100",${group_id}`), lines[0]);
  }
  assert.match(
    await exported(page, "Where the time goes", "SVG"),
    /height=900 width=100; all are the cost model's estimates/,
  );
});
