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

export async function exported(page, name, format) {
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: `Export ${name} as ${format}` }).click(),
  ]);
  return readFileSync(await download.path(), "utf8");
}

/** Presses a button that copies, and gives the clipboard. */
export async function copied(page, name) {
  await page.getByRole("button", { name, exact: true }).click();
  await page.locator(".notice", { hasText: "copied" }).waitFor();
  return page.evaluate(() => navigator.clipboard.readText());
}

/** As the system would: a drop of a file, or a paste of text. */
export async function hand(page, how, text) {
  await page.evaluate(
    ([how, text]) => {
      const data = new DataTransfer();
      const options = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
      if (how === "drop") {
        data.items.add(new File([text], "dropped.json"));
      } else {
        data.setData("text/plain", text);
      }
      document.body.dispatchEvent(new (how === "drop" ? DragEvent : ClipboardEvent)(how, options));
    },
    [how, text],
  );
  await settled(page);
}
