// The inspector, driven as a user would. What it shows is compared with the package's own answers.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { load } from "anyshape";
import { file, modelBytes, payload, planText, ROOT, scratch, seeded } from "../js/support.js";
import { pick, settled, showTab } from "./browser.js";
import { card, copied, exported, hand, pageTests, rowsOf, textOf, type } from "./page.js";

const anyshape = await load();
const TEXT = planText({ layers: 30, bounds: 3, candidates: 8 });
const plan = anyshape.openPlan(TEXT);
const { between } = seeded(1);
const TRACE = `height,width\n${Array.from({ length: 400 }, () => `${between(20, 540)},${between(20, 300)}\n`).join("")}`;
const trace = anyshape.openTrace(TRACE);
const tracePath = file("sizes.csv", TRACE);
const test = pageTests([file("chain.plan.json", TEXT)]);

const title = (page) => page.getByRole("heading", { level: 1 }).innerText();
const selectedCell = (page) => page.locator("g[aria-selected=true]").getAttribute("id");

async function setSizes(page, sizes) {
  for (const [axis, size] of Object.entries(sizes)) {
    await type(page, axis, size);
  }
}

test("on a static host, in a folder, it opens a plan from an H100", async (_page, open, context) => {
  const folder = join(ROOT, "js/dist/web");
  const names = readdirSync(folder, { recursive: true }).filter((name) => extname(name));
  const types = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
  };
  const host = createServer((request, response) => {
    const name = names.find((name) => request.url === `/some/folder/${name}`);
    response.writeHead(name ? 200 : 404, { "Content-Type": types[extname(request.url)] ?? "text/plain" });
    response.end(name && readFileSync(join(folder, name)));
  });
  context.after(() => host.close().closeAllConnections());
  await once(host.listen(0, "127.0.0.1"), "listening");
  const page = await open(`http://127.0.0.1:${host.address().port}/some/folder/index.html`);
  assert.match(await page.locator(".plan-bar").innerText(), /Tuned on .*H100.*synthetic trace/s);
  for (const name of readdirSync(join(ROOT, "web/examples"))) {
    await page.getByLabel("Examples").selectOption(name);
    await settled(page);
    assert.equal(await title(page), name);
    assert.match(await textOf(page, "Candidates"), /µs wins/);
  }
});

test("files are dropped, picked or pasted, and known by their content", async (page) => {
  assert.equal(await title(page), "chain.plan.json");
  await hand(page, "drop", planText({ layers: 3 }));
  assert.equal(await title(page), "dropped.json");
  assert.equal((await rowsOf(page, "Layers")).length, 3);
  await hand(page, "paste", TRACE);
  assert.match(await page.locator(".plan-bar").innerText(), /pasted text · 400 calls/);
  await hand(page, "paste", JSON.stringify(payload([["primary_axis", ["x"], [8, 32]]])));
  assert.deepEqual(
    (await rowsOf(page, "Representatives")).map((row) => row[1]),
    ["8", "32", "64"],
  );

  await pick(page, file("model.onnx", modelBytes()));
  assert.match(await page.locator(".plan-bar").innerText(), /model.onnx\s+Not tuned/);
  await page.getByLabel("Least height").fill("3");
  await type(page, "Most height", 77);
  assert.match(await textOf(page, "Call"), /height 3–77/);
  await setSizes(page, { height: 50, width: 70 });
  assert.match(await textOf(page, "Layers"), /stem .* Conv\+Relu 1×48×68×8/);
  await setSizes(page, { height: 1 });
  assert.match(await textOf(page, "Call"), /Showing height=3 width=70, the nearest that the network accepts/);
});

test("layers sort, filter, scroll and select", async (page) => {
  await setSizes(page, { height: 300, width: 100 });
  const { layers } = plan.explain({ height: 300, width: 100 });
  const slowestFirst = layers.toSorted((a, b) => b.us - a.us);
  await page.getByRole("button", { name: "Time", exact: true }).click();
  const [first] = await rowsOf(page, "Layers");
  const [slowest] = slowestFirst;
  const output = slowest.operands.find(({ written }) => written).dims.join("×");
  const grids = slowest.launches.map(({ grid }) => grid).join(", ");
  assert.deepEqual(
    [first[1], ...first.slice(3, 8)],
    [
      slowest.name,
      `${(100 * slowest.share).toFixed(1)}%`,
      slowest.fused || slowest.op,
      output,
      slowest.label,
      grids,
    ],
  );

  await page.getByRole("grid", { name: "Layers" }).press("End");
  assert.match(await textOf(page, "Layer"), new RegExp(`^Layer ${slowestFirst.at(-1).name} `));
  assert.equal((await rowsOf(page, "Layers")).at(-1)[1], slowestFirst.at(-1).name);
  await type(page, "Filter layers", "CONV17");
  assert.deepEqual(
    (await rowsOf(page, "Layers")).map((row) => row[1]),
    ["conv17"],
  );
  await page.getByRole("gridcell", { name: "conv17" }).click();
  assert.match(await textOf(page, "Candidates"), /conv17 in group/);
});

test("a typed or dragged size shows its group, arena and patches", async (page) => {
  await pick(page, file("one.json", planText({ layers: 1, bounds: 3 })));
  await setSizes(page, { height: 200, width: 40 });
  await page.getByLabel("width", { exact: true }).fill("");
  await page.getByLabel("width", { exact: true }).pressSequentially("123");
  assert.match(
    await textOf(page, "From the size before"),
    /width=40 Patch and replay .*Node 0 .* w 40 → 123/,
  );

  await pick(page, file("again.json", TEXT));
  await setSizes(page, { height: 20, width: 40 });
  const { x, y, width, height } = await page.getByLabel("Drag height").boundingBox();
  await page.mouse.move(x + 15, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x + width - 20, y + height / 2, { steps: 5 });
  const dragged = Number(await page.getByLabel("height", { exact: true }).inputValue());
  assert.ok(dragged > 450);
  const expected = plan.explain({ height: dragged, width: 40 }, { from: { height: 20 } });
  const text = await textOf(page, "Call");
  assert.ok(text.includes(`Group ${expected.group_id} ${expected.group_label}`), text);
  const [, amount, unit] = text.match(/Arena ([\d.,]+) (\w)/);
  const bytes = Number(amount.replace(",", "")) * 1024 ** "BKMG".indexOf(unit);
  assert.ok(Math.abs(bytes / expected.arena_bytes - 1) < 0.01);
  const action = { patch: `${expected.from.patches.length} of`, switch: "Switch graphs" }[
    expected.from.action
  ];
  assert.match(await textOf(page, "From the size before"), new RegExp(`height=20 .*${action}`));
  await page.mouse.up();
  await setSizes(page, { height: 3000 });
  assert.match(await textOf(page, "From the size before"), /Rebuild/);
});

test("the map marks states, carries a trace, and opens a group's candidates", async (page) => {
  const holed = JSON.parse(TEXT);
  holed.devices[0].tunings = holed.devices[0].tunings.filter(({ group_id }) => group_id !== 1);
  await showTab(page, "Groups");
  await pick(page, file("holed.json", holed), tracePath);
  const count = (selector) => card(page, "Bucket map").locator(`[role=option] ${selector}`).count();
  assert.deepEqual(
    [await count(".tuned"), await count(".untuned"), await count(".unreachable"), await count(".open")],
    [8, 1, 7, 7],
  );
  const { group_calls, outside_calls } = plan.coverage(trace);
  assert.match(await page.locator("#group-5").textContent(), new RegExp(`${group_calls[5]} calls`));
  assert.match(await textOf(page, "Bucket map"), new RegExp(`${outside_calls} are outside the ranges`));

  const failing = holed.devices[0].tunings.find(({ candidates }) =>
    candidates.some((row) => row.length === 3),
  );
  await page.getByLabel("Layer", { exact: true }).selectOption({ label: `conv${failing.layer}` });
  await page.locator(`#group-${failing.group_id}`).click();
  const { candidates } = plan.candidates(failing.layer, failing.group_id);
  const text = await textOf(page, "Candidates");
  const winner = candidates.find(({ wins }) => wins);
  assert.equal(await page.locator(".candidate").count(), candidates.length);
  assert.ok((await page.locator(".candidate").first().textContent()).startsWith(`${winner.label}\n`));
  assert.match(text, /wins .*\+[\d.]+% slower .*failed: a made-up failure/);
  assert.equal(
    await card(page, "Roofline").locator("circle").count(),
    candidates.filter(({ us }) => us).length,
  );
  await page.locator("#group-15").click();
  assert.match(await textOf(page, "Candidates"), /No size within the plan's ranges/);
});

test("one feature makes a strip, and three make slices", async (page) => {
  const ranges = { height: { min: 8, max: 64 }, width: { min: 8, max: 64 } };
  await showTab(page, "Groups");
  await pick(
    page,
    file(
      "strip.json",
      anyshape
        .open(modelBytes())
        .plan({ ranges, buckets: { height: [16, 32] } })
        .text(),
    ),
  );
  assert.equal(await page.locator("g[role=option]").count(), 3);

  const model = anyshape.open(modelBytes("batch"));
  const buckets = { height: [16, 32], width: [32], batch: [2, 4] };
  const sliced = model.plan({ ranges: { ...ranges, batch: { min: 1, max: 4 } }, buckets });
  await pick(page, file("sliced.json", sliced.text()));
  await setSizes(page, { batch: 1, height: 20, width: 20 });
  assert.equal(await page.locator("g[role=option]").count(), 6);
  await page.getByLabel("Slice of batch").selectOption({ label: "≤ 4" });
  await settled(page);
  assert.equal(await selectedCell(page), `group-${sliced.groupOf([20, 20, 4]).group_id}`);
});

test("the map shows speed against cuDNN, in blue and orange", async (page) => {
  const raced = JSON.parse(planText({ layers: 1, bounds: 2, candidates: 1 }));
  const [{ variants, tunings }] = raced.devices;
  const variant_id = variants.length;
  variants.push({ ...variants[0], variant_id, extra_compile_kwargs: { family: "cudnn" } });
  for (const [index, ratio] of [3, 0.5].entries()) {
    const [[, policy_id, us]] = tunings[index].candidates;
    tunings[index].candidates.push([variant_id, policy_id, ratio * us, 0, ratio * us]);
    tunings[index].winner = ratio < 1 ? { variant_id, policy_id } : tunings[index].winner;
  }
  await showTab(page, "Groups");
  await pick(page, file("raced.json", raced));
  await page.getByLabel("Colour").selectOption({ label: "Speed against cuDNN" });
  assert.match(await textOf(page, "Bucket map"), /3\.00× .*0\.50×/);
  const blueness = (id) =>
    page.locator(`#group-${id} .cell`).evaluate((cell) => {
      const [red, , blue] = getComputedStyle(cell).fill.match(/[\d.]+/g);
      return blue - red;
    });
  assert.ok((await blueness(0)) > 0.15 && (await blueness(1)) < -0.15);
});

test("bounds are dragged or advised, and the copied command applies them", async (page) => {
  await pick(
    page,
    file("tiny.onnx", modelBytes()),
    file("tiny.csv", "height,width\n8,8\n9,8\n20,8\n31,8\n40,8\n"),
  );
  await showTab(page, "Layers");
  for (const [axis, most] of [
    ["height", 32],
    ["width", 8],
  ]) {
    await page.getByLabel(`Least ${axis}`).fill("8");
    await page.getByLabel(`Most ${axis}`).fill(String(most));
  }
  await page.getByRole("button", { name: "Apply" }).click();
  await showTab(page, "Buckets");
  await page.getByLabel("Axis").selectOption("height");
  await type(page, "Count", 2);
  await page.getByRole("button", { name: "Take the advisor's" }).click();
  assert.deepEqual((await rowsOf(page, "Effect"))[0].slice(2), ["6", "20", "0", "9, 40"]);

  const handle = page.getByRole("slider", { name: "Bound 1" });
  const [first, second] = [
    await handle.boundingBox(),
    await page.getByRole("slider", { name: "Bound 2" }).boundingBox(),
  ];
  const centre = (box) => box.x + box.width / 2;
  await handle.hover();
  await page.mouse.down();
  await page.mouse.move(
    centre(first) + ((21 - 9) / (40 - 9)) * (centre(second) - centre(first)),
    first.y + 50,
    { steps: 3 },
  );
  await page.mouse.up();
  await handle.press("ArrowLeft");
  assert.deepEqual((await rowsOf(page, "Effect"))[0].slice(2), ["6.4", "12", "0", "20, 40"]);

  const command = await copied(page, "Copy");
  const env = { PATH: `${join(ROOT, "build/bin")}:${process.env.PATH}` };
  execFileSync("sh", ["-c", `${command} --device cpu --variants 1`], { cwd: scratch, env, stdio: "pipe" });
  const { features, ranges } = anyshape.openPlan(readFileSync(join(scratch, "retuned.plan.json"))).summary();
  assert.deepEqual([features.map(({ bounds }) => bounds), ranges.height], [[[20, 40]], { min: 8, max: 40 }]);
});

test("the editor marks a fault where it is, and resolves what is valid", async (page) => {
  await showTab(page, "Editor");
  assert.match(await textOf(page, "Check"), /Valid: grouping payload/);
  await type(page, "Group of", "200, 400");
  assert.match(
    await textOf(page, "Representatives"),
    new RegExp(`Group ${plan.groupOf([200, 400]).group_id},`),
  );

  const editor = page.getByRole("textbox", { name: "JSON" });
  await editor.fill('[{"op": "a",\n"updates": {"😀": {"kind": "input", "index": "one"}}}]');
  assert.match(await textOf(page, "Check"), /Line 2, column 45, at \/0\/updates\/😀\/index/i);
  assert.equal((await page.locator(".cm-lintRange-error").allInnerTexts()).join(""), '"one"');
  await page.getByRole("button", { name: "Go there" }).click();
  for (const key of [...Array(5).fill("Shift+ArrowRight"), "1"]) {
    await page.keyboard.press(key);
  }
  await type(page, "Inputs", "7, 9007199254740993");
  assert.deepEqual(await rowsOf(page, "Resolved values"), [["0", "😀", "9007199254740993"]]);
  assert.equal(await page.locator(".cm-lintRange-error").count(), 0);
});

test("two plans are compared, and tables and charts exported", async (page) => {
  const later = planText({ layers: 30, bounds: 3, candidates: 8, seed: 2 });
  const diff = plan.diff(anyshape.openPlan(later));
  await pick(page, file("before.json", TEXT), file("after.json", later));
  const summary = await textOf(page, "Comparison");
  assert.ok(
    summary.includes(
      `${diff.total_percent.toFixed(1)}% Times compared ${diff.compared} New winners ${diff.changed_winners}`,
    ),
    summary,
  );
  const [header, ...lines] = (await exported(page, "Changes", "CSV")).trim().split("\r\n");
  assert.match(header, /^"layer","percent","before_us"/);
  assert.deepEqual(
    lines.map((line) => Number(line.split(",")[1])),
    diff.changes.map(({ percent }) => percent),
  );

  const svg = await exported(page, "Changed times", "SVG");
  const parsed = await page.evaluate((text) => {
    const picture = new DOMParser().parseFromString(text, "image/svg+xml");
    return [
      picture.documentElement.namespaceURI,
      picture.querySelectorAll("parsererror").length,
      picture.querySelector(".dots").style.stroke,
    ];
  }, svg);
  assert.match(parsed.join(" "), /2000\/svg 0 rgb/);
  assert.doesNotMatch(svg, /var\(/);
  await page.getByRole("button", { name: "Swap" }).click();
  assert.match(await textOf(page, "Comparison"), /after.json → before.json/);
});

test("a link restores the view, with the files in it", async (page, open) => {
  await showTab(page, "Groups");
  await pick(page, file("mine.json", planText({ layers: 5, seed: 3 })), tracePath);
  await setSizes(page, { height: 77, width: 401 });
  await page.getByLabel("Layer", { exact: true }).selectOption({ label: "conv3" });
  await page.getByLabel("Colour").selectOption({ label: "Time" });
  await settled(page);
  const shown = await page.locator("main").innerText();
  const link = await copied(page, "Share");
  const other = await open(link);
  assert.equal(await other.locator("main").innerText(), shown);

  await other.goto(link.replace(/(plan=data%3A.{100})[^&]*/, "$1"));
  assert.match(await other.getByRole("alert").innerText(), /cut short or damaged/);
  await other.goto(link.replace(/plan=data[^&]*/, "plan=local"));
  await other.getByText("This link needs mine.json").waitFor();
  await pick(other, join(scratch, "mine.json"));
  assert.equal(await other.locator("main").innerText(), shown);
  await other.goto(`${link.split("#")[0]}#tab=x&layer=999&group=999&device=9&sizes.nope=3&sizes.height=-1`);
  assert.match(await textOf(other, "Candidates"), /wins/);
});

test("a broken file gives its place, and leaves the open plan as it was", async (page) => {
  await setSizes(page, { height: 99 });
  const shown = await page.locator("main").innerText();
  const cases = [
    [TEXT.replace('"version": 1,', '"version": 1,,'), /line 3, column 16/],
    [TEXT.replace('"min": 4', '"min": "4"'), /line 6, column \d+, at \/ranges\/height\/min/],
    [TEXT.slice(0, 5000), /line \d+/],
    [modelBytes().slice(0, 100), /byte/],
    ["", /\w+/],
  ];
  for (const [index, [content, place]] of cases.entries()) {
    await pick(page, file(`broken${index}`, content));
    assert.match(
      await page.getByRole("alert").innerText(),
      new RegExp(`broken${index} was not opened.*${place.source}`, "s"),
    );
    assert.equal(await page.locator("main").innerText(), shown);
  }
  await setSizes(page, { height: 500 });
  assert.match(await textOf(page, "Layers"), /height=500/);
});

test("markup in a name stays text, and so does a formula", async (page) => {
  const markup = "<img src=x onerror=alert(1)>";
  const named = planText({ layers: 3, device: markup })
    .replaceAll('"conv0"', JSON.stringify(markup))
    .replaceAll('"conv1"', JSON.stringify('=SUM(A1,"x")'))
    .replaceAll('"conv2"', '" @cmd"');
  await pick(page, file("<b>.json", named));
  assert.equal(await title(page), "<b>.json");
  assert.equal((await rowsOf(page, "Layers"))[0][1], markup);
  assert.equal(await page.locator("main img, main b").count(), 0);
  assert.match(await exported(page, "Layers", "CSV"), /\n1,"'=SUM\(A1,""x""\)",.*\n2,"' @cmd",/s);
  assert.doesNotMatch(await exported(page, "Where the time goes", "SVG"), /<img/);
});

test("the keyboard alone reaches tabs, sizes and the map", async (page) => {
  const tabTo = async (label) => {
    const isThere = () => page.evaluate((label) => document.activeElement.ariaLabel === label, label);
    for (let presses = 0; !(await isThere()); presses++) {
      assert.ok(presses < 30, `Tab never reaches ${label}`);
      await page.keyboard.press("Tab");
    }
  };
  await page.keyboard.press("Tab");
  await page.keyboard.press("ArrowRight");
  for (const axis of ["height", "width"]) {
    await tabTo(`Drag ${axis}`);
    await page.keyboard.press("Home");
  }
  await settled(page);
  await tabTo("Groups");
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("ArrowUp");
  assert.match(await textOf(page, "Call"), /Group 5 /);
  assert.equal(await selectedCell(page), "group-5");
});

test("on a dark phone no view is wider than the screen", async (page, open) => {
  const phone = await open(page.url(), { viewport: { width: 390, height: 844 }, colorScheme: "dark" });
  const brightness = () =>
    phone.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)));
  await pick(phone, file("first.json", TEXT), file("second.json", planText()), tracePath);
  for (const tab of ["Layers", "Groups", "Buckets", "Compare", "Editor"]) {
    await showTab(phone, tab);
    assert.equal(await phone.evaluate(() => document.documentElement.scrollWidth), 390, tab);
  }
  assert.ok((await brightness()) < 40);
  await phone.getByRole("button", { name: "light and dark" }).click();
  assert.ok((await brightness()) > 220);
});
