// Takes the picture that the README and the manual show. `node tests/web/screenshot.js`, after `./dev build`.
import { join } from "node:path";
import { ROOT } from "../js/support.js";
import { launch, serve, visit } from "./browser.js";

const browser = await launch();
const server = await serve();
try {
  const { page } = await visit(browser, server.url, { viewport: { width: 1280, height: 924 } });
  await page.screenshot({ path: join(ROOT, "docs/images/inspector.png") });
} finally {
  server.stop();
  await browser.close();
}
