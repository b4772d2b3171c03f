import { once } from "node:events";
import { readdirSync, statSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { AnyshapeError } from "../index.js";
import { usageError } from "./arguments.js";
import type { Command } from "./command.js";
import { readFile } from "./files.js";

interface Route {
  type: string;
  read(): Buffer | string;
}

const PAGE_FOLDER = fileURLToPath(new URL("../web", import.meta.url));
const LOOPBACK = "127.0.0.1";
/** With any port, as a tunnel may change it. */
const OWN_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;
const MAX_PORT = 65535;
const BYTES = "application/octet-stream";
const TEXT = "text/plain; charset=utf-8";
const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".css": "text/css",
  ".js": "text/javascript",
  ".json": "application/json",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

/** Read again for each request, so that a reload shows a plan as tuning has left it. A pipe cannot be. */
function fileRoute(path: string): Route {
  const first = readFile(path);
  return path !== "-" && statSync(path).isFile()
    ? { type: BYTES, read: () => readFile(path) }
    : { type: BYTES, read: () => first };
}

/** The file's name, after as many of its folders as tell it from the other files. */
function shortName(path: string, paths: readonly string[]): string {
  if (path === "-") {
    return "standard input";
  }
  const whole = resolve(path);
  const others = paths.map((other) => resolve(other)).filter((other) => other !== whole);
  const parts = whole.split(sep);
  const tails = parts.map((_, index) => parts.slice(-1 - index).join(sep));
  return tails.find((tail) => !others.some((other) => other.endsWith(sep + tail))) ?? whole;
}

/** All that is ever given out. A request's path is only looked up here, and never reaches the file system. */
function routesOf(paths: readonly string[]): Map<string, Route> {
  const routes = new Map<string, Route>();
  for (const name of readdirSync(PAGE_FOLDER, { recursive: true, encoding: "utf8" })) {
    const path = join(PAGE_FOLDER, name);
    if (statSync(path).isFile()) {
      const route = { type: TYPES[extname(name)] ?? TEXT, read: () => readFile(path) };
      routes.set(name === "index.html" ? "/" : `/${name.replaceAll(sep, "/")}`, route);
    }
  }
  const names = paths.map((path) => shortName(path, paths));
  routes.set("/files.json", { type: "application/json", read: () => JSON.stringify(names) });
  for (const [index, path] of paths.entries()) {
    routes.set(`/files/${index}`, fileRoute(path));
  }
  return routes;
}

function respond(routes: Map<string, Route>, request: IncomingMessage, response: ServerResponse): void {
  const send = (status: number, body: Buffer | string, type = TEXT) => {
    response.writeHead(status, {
      "Content-Type": type,
      "Cache-Control": "no-store",
      "X-Content-Type-Options": "nosniff",
      "Cross-Origin-Resource-Policy": "same-origin",
      Allow: "GET, HEAD",
    });
    response.end(body);
  };
  const route = routes.get(request.url?.split("?")[0] ?? "");
  // Another site could point its own name at loopback, and then read the files as its own.
  if (!OWN_HOST.test(request.headers.host ?? "")) {
    send(403, "Use the address that anyshape-plan printed.\n");
  } else if (request.method !== "GET" && request.method !== "HEAD") {
    send(405, "Only GET and HEAD are served.\n");
  } else if (!route) {
    send(404, "Not found.\n");
  } else {
    try {
      send(200, route.read(), route.type);
    } catch {
      send(410, "The file can no longer be read.\n");
    }
  }
}

export const view: Command = {
  summary: "serve the plan inspector to your browser, with these files open",
  usage: "[FILE]... [--port N]",
  description: `A file is a plan, an ONNX model, a trace, a grouping payload or an update plan. A second plan is
compared with the first. It serves only the page and these files, on loopback, until it is interrupted.`,
  options: { port: { value: "N", help: "the port to listen on (any free one)" } },
  examples: ["view", "view resnet.plan.json sizes.csv", "view main.plan.json branch.plan.json --port 8080"],

  async run(_anyshape, args) {
    const port = args.integer("port") ?? 0;
    if (port < 0 || port > MAX_PORT) {
      throw usageError(`--port must be from 0 to ${MAX_PORT}, not ${port}`, "--port");
    }
    const routes = routesOf(args.all(undefined));
    const server = createServer((request, response) => respond(routes, request, response));
    await once(server.listen(port, LOOPBACK), "listening").catch((cause: NodeJS.ErrnoException) => {
      const reason = cause.code === "EADDRINUSE" ? "it is in use" : cause.message;
      const message = `cannot listen on port ${port}: ${reason}; leave out --port to get a free one`;
      throw new AnyshapeError({ code: "io_error", path: "--port", message });
    });
    const url = `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/`;
    return { answer: { url }, lines: () => [`The inspector is at ${url}`, "Press Ctrl+C to stop."] };
  },
};
