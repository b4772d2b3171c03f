// What the tests of the page share: one browser and one server for a file of tests, and readers of the page.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { launch, serve, settled, visit } from "./browser.js";

/** Gives a `test` whose body gets a fresh page. It fails on a console error or a request to another host. */
export function pageTests(served = []) {
  let browser;
  let server;
  before(async () => {
    browser = await launch();
    server = await serve(served);
  });
  after(async () => {
    server?.stop();
    await browser?.close();
  });
  return (name, body) =>
    test(name, async (context) => {
      const visits = [];
      const open = async (url = server.url, options = {}) => {
        const visited = await visit(browser, url, options);
        visits.push(visited);
        context.after(visited.close);
        return visited.page;
      };
      await body(await open(), open, context);
      assert.deepEqual(
        visits.flatMap(({ problems }) => problems),
        [],
      );
    });
}

export const card = (page, name) => page.getByRole("region", { name, exact: true });

export async function textOf(page, name) {
  await settled(page);
  return (await card(page, name).innerText()).replace(/\s+/g, " ");
}

/** The rows of a table that are drawn. */
export async function rowsOf(page, name) {
  await settled(page);
  const rows = card(page, name).locator("tbody tr");
  return rows.evaluateAll((all) => all.map((row) => [...row.cells].map((cell) => cell.textContent)));
}

export async function type(page, label, text) {
  const field = page.getByLabel(label, { exact: true });
  await field.fill(String(text));
  await field.press("Enter");
  await settled(page);
}

export async function setSizes(page, sizes) {
  for (const [axis, size] of Object.entries(sizes)) {
    await type(page, axis, size);
  }
}

export const title = (page) => page.getByRole("heading", { level: 1 }).innerText();
export const fieldText = (page, label) => page.getByLabel(label, { exact: true }).inputValue();
export const selectedCell = (page) => page.locator("g[aria-selected=true]").getAttribute("id");
export const editorOf = (page) => page.getByRole("textbox", { name: "JSON" });

/** All that the view shows: its text, and what its fields hold. */
export async function shownState(page) {
  await settled(page);
  const fields = page.locator("main :is(input, select)");
  return {
    text: await page.locator("main").innerText(),
    fields: await fields.evaluateAll((all) => all.map(({ value, checked }) => [value, checked])),
  };
}

/** Goes back or forward within the page, until it shows that entry. */
export async function travel(page, steps) {
  await page.evaluate(
    (steps) =>
      new Promise((resolve) => {
        addEventListener("popstate", () => resolve(), { once: true });
        history.go(steps);
      }),
    steps,
  );
  await settled(page);
}

export async function reload(page) {
  await settled(page);
  await page.reload();
  await settled(page);
}

/** Whether all of the element lies within the frame. */
export async function isWithin(element, frame) {
  const [inner, outer] = [await element.boundingBox(), await frame.boundingBox()];
  const fits = (start, length) =>
    inner[start] >= outer[start] - 2 && inner[start] + inner[length] <= outer[start] + outer[length] + 2;
  return fits("x", "width") && fits("y", "height");
}

export async function exported(page, name, format) {
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: `Export ${name} as ${format}` }).click(),
  ]);
  return readFileSync(await download.path(), "utf8");
}

/** Presses a button that copies, and gives the clipboard. */
export async function copied(page, name) {
  await page.getByRole("button", { name, exact: true }).first().click();
  await page.locator(".notice", { hasText: "copied" }).getByLabel("Dismiss").click();
  return page.evaluate(() => navigator.clipboard.readText());
}

/** As the system would: a drop of a file, or a paste of text. A file may also be a list of bytes. */
export async function hand(page, how, text, name = "dropped.json") {
  await page.evaluate(
    ([how, text, name]) => {
      const data = new DataTransfer();
      const options = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
      if (how === "drop") {
        data.items.add(new File([Array.isArray(text) ? Uint8Array.from(text) : text], name));
      } else {
        data.setData("text/plain", text);
      }
      document.body.dispatchEvent(new (how === "drop" ? DragEvent : ClipboardEvent)(how, options));
    },
    [how, text, name],
  );
  await settled(page);
}
