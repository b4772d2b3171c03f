import type { ModelNodes } from "./answers.js";
import { Core, KINDS, type Source } from "./core.js";
import { Grouping } from "./grouping.js";
import { decodeJson, type JsonValue } from "./json.js";
import { Model } from "./model.js";
import { Plan } from "./plan.js";
import { Trace } from "./trace.js";
import { UpdatePlan } from "./update-plan.js";

const CLASSES = { plan: Plan, grouping: Grouping, update_plan: UpdatePlan, trace: Trace, model: Model };

export type Kind = keyof typeof CLASSES;
/** Tell them apart by `kind`. */
export type Opened<K extends Kind = Kind> = InstanceType<(typeof CLASSES)[K]>;
export type Data = string | Uint8Array | ArrayBuffer;

const ALL_KINDS = Object.keys(CLASSES) as Kind[];

/** Always a copy, as the caller may change its own. */
function bytesOf(data: Data): Uint8Array {
  if (typeof data === "string") {
    return new TextEncoder().encode(data);
  }
  if (ArrayBuffer.isView(data)) {
    return new Uint8Array(data.buffer, data.byteOffset, data.byteLength).slice();
  }
  if (typeof data?.byteLength !== "number") {
    throw new TypeError("a file must be given as a string, a Uint8Array or an ArrayBuffer");
  }
  return new Uint8Array(data).slice();
}

/** The loaded core. Every method throws an AnyshapeError for input that it refuses. */
export class Anyshape {
  readonly #core: Core;

  constructor(core: Core) {
    this.#core = core;
  }

  /**
   * Validates a file, and tells by its content which of `kinds` it is. `name` is for messages.
   * A saved session is its plan, if it has one and that is among `kinds`, and else its model.
   */
  open<K extends Kind = Kind>(data: Data, name = "", kinds: readonly K[] = ALL_KINDS as K[]): Opened<K> {
    const source: Source = {
      name,
      bytes: bytesOf(data),
      kinds: kinds.reduce((all, kind) => all | KINDS[kind], 0),
    };
    const bit = this.#core.open(source);
    const kind = kinds.find((candidate) => KINDS[candidate] === bit) as K;
    return new CLASSES[kind](this.#core, source) as Opened<K>;
  }

  openPlan(data: Data, name = "plan"): Plan {
    return this.open(data, name, ["plan"]);
  }

  /** Faults in a trace show with the first question, which says what columns matter. */
  openTrace(data: Data, name = "trace"): Trace {
    return this.open(data, name, ["trace"]);
  }

  /** Like JSON.parse, but integers stay exact, a byte-order mark is skipped, and a fault has its place. */
  parseJson(data: Data, name = ""): JsonValue {
    return decodeJson(
      this.#core.ask({ query: "value" }, [{ name, bytes: bytesOf(data), kinds: KINDS.json }]),
    );
  }

  /** An ONNX model's nodes, and those that anyshape lacks. Unlike `open`, it takes a model that cannot run. */
  readNodes(data: Data, name = "model"): ModelNodes {
    const answer = this.#core.ask({ query: "nodes" }, [{ name, bytes: bytesOf(data), kinds: KINDS.nodes }]);
    return decodeJson(answer) as unknown as ModelNodes;
  }

  /** The size of the WebAssembly memory. */
  get memoryBytes(): number {
    return this.#core.memoryBytes;
  }
}

async function fetchBytes(url: URL | string): Promise<BufferSource> {
  if (String(url).startsWith("file:")) {
    // Through a variable, so that bundlers for browsers leave it alone.
    const files = "node:fs/promises";
    return (await import(/* @vite-ignore */ /* webpackIgnore: true */ files)).readFile(new URL(url));
  }
  const response = await fetch(url);
  if (!response.ok) {
    throw new Error(`cannot load ${url}: HTTP ${response.status}`);
  }
  return response.arrayBuffer();
}

/** Loads the core from the package's own anyshape.wasm, or from another URL, or from its bytes. */
export async function load(
  wasm: URL | string | BufferSource = new URL("./anyshape.wasm", import.meta.url),
): Promise<Anyshape> {
  return new Anyshape(
    await Core.create(wasm instanceof URL || typeof wasm === "string" ? await fetchBytes(wasm) : wasm),
  );
}
