/** Links. All is in the fragment, which a browser never sends to a server. */
import { effect } from "@preact/signals";
import { ask } from "../core/client.js";
import { DEFAULT_EXAMPLE } from "./examples.js";
import {
  awaitedPlan,
  changeFiles,
  draft,
  fetchSource,
  files,
  openExample,
  openFiles,
  openSyntheticTrace,
  type Slot,
} from "./files.js";
import { copyText, notice, runTask } from "./notice.js";
import { readView, view, writeView } from "./view.js";

const SLOTS: Slot[] = ["plan", "later", "trace"];
const PACKED = "data:";
/** Firefox takes addresses of up to 1 MiB, and Chromium of up to 2. */
const MAX_LINK_CHARACTERS = 1_000_000;
const MAX_UNPACKED_BYTES = 64 << 20;
const ADDRESS_DELAY_MS = 200;

/** Null if it is too large for a link. */
async function pack(data: Blob): Promise<string | null> {
  if (data.size > MAX_UNPACKED_BYTES) {
    return null;
  }
  const packed = await new Response(
    data.stream().pipeThrough(new CompressionStream("deflate")),
  ).arrayBuffer();
  if (packed.byteLength > MAX_LINK_CHARACTERS) {
    return null;
  }
  const digits = btoa(Array.from(new Uint8Array(packed), (byte) => String.fromCharCode(byte)).join(""));
  return PACKED + digits.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

async function unpack(text: string): Promise<Blob> {
  let bytes = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output) {
      bytes += chunk.length;
      if (bytes > MAX_UNPACKED_BYTES) {
        throw new RangeError();
      }
      output.enqueue(chunk);
    },
  });
  try {
    const characters = atob(text.slice(PACKED.length).replaceAll("-", "+").replaceAll("_", "/"));
    const packed = new Blob([Uint8Array.from(characters, (character) => character.charCodeAt(0))]);
    const stream = packed.stream().pipeThrough(new DecompressionStream("deflate")).pipeThrough(limit);
    return new Blob([await new Response(stream).arrayBuffer()]);
  } catch {
    throw new Error(
      bytes > MAX_UNPACKED_BYTES ? "a file in a link may have at most 64 MiB" : "it is cut short or damaged",
    );
  }
}

/** The view, and where each file came from. Served files are left out, as a reload opens them anyway. */
function describe(): URLSearchParams {
  const params = new URLSearchParams();
  writeView(view.value, params);
  for (const slot of SLOTS) {
    const file = files.value[slot];
    if (file && file.origin !== "served") {
      params.set(`${slot}.name`, file.name);
      params.set(slot, file.origin);
    }
  }
  return params;
}

const addressOf = (params: URLSearchParams) => new URL(`#${params}`, location.href).href;

/** Packs the user's files into the link while they fit. Of a model only the plan goes, never the weights. */
async function copyLink(): Promise<void> {
  const params = describe();
  const leftOut: string[] = [];
  let held = 0;
  const add = async (key: string, name: string, data: Blob) => {
    const packed = await pack(data);
    const fits = packed !== null && addressOf(params).length + packed.length <= MAX_LINK_CHARACTERS;
    params.set(`${key}.name`, name);
    params.set(key, fits ? packed : "local");
    held += Number(fits);
    leftOut.push(...(fits ? [] : [name]));
  };
  for (const slot of SLOTS) {
    const file = files.value[slot];
    if (file && file.origin !== "example" && file.origin !== "synthetic") {
      const isModel = file.kind === "plan" && file.modelId !== undefined;
      await add(slot, file.name, isModel ? new Blob([await ask("planText", file.id)]) : file.data);
    }
  }
  if (draft.value !== null && view.value.tab === "editor") {
    await add("draft", "the editor's text", new Blob([draft.value]));
  }
  const holds = held > 0 ? " It holds your files, so whoever has it can read them." : "";
  const lacks = leftOut.length > 0 ? ` Too large for a link, so send beside it: ${leftOut.join(", ")}.` : "";
  await copyText(addressOf(params), `Link copied.${holds}${lacks}`);
}

export function share(): Promise<void> {
  return runTask("Making the link", copyLink);
}

/** False if the link names a file that it does not hold. */
async function restoreFile(slot: Slot | "draft", name: string, origin: string): Promise<boolean> {
  if (origin.startsWith(PACKED)) {
    const data = await runTask("Reading the link", () => unpack(origin));
    if (data && slot === "draft") {
      draft.value = await data.text();
    } else if (data && slot !== "draft") {
      await openFiles([{ name, data, origin }], slot);
    }
  } else if (origin === "example" && slot !== "draft") {
    await openExample(name, slot);
  } else if (origin === "synthetic") {
    await openSyntheticTrace();
  } else {
    return false;
  }
  return true;
}

async function openDefault(): Promise<void> {
  const chosen = view.value;
  await openExample(DEFAULT_EXAMPLE);
  if (!files.value.trace) {
    await openSyntheticTrace();
  }
  view.value = chosen;
}

async function restore(params: URLSearchParams): Promise<void> {
  const missing: string[] = [];
  for (const slot of [...SLOTS, "draft"] as const) {
    const origin = params.get(slot);
    const name = params.get(`${slot}.name`) ?? slot;
    if (origin && !(await restoreFile(slot, name, origin))) {
      missing.push(name);
      awaitedPlan.value = slot === "plan" ? name : awaitedPlan.value;
    }
  }
  if (!files.value.plan && !params.has("plan")) {
    await openDefault();
  }
  if (params.size > 0) {
    view.value = readView(params);
  }
  if (missing.length > 0) {
    notice.value = {
      tone: "error",
      title: `This link needs ${missing.join(" and ")}. Open it to see the view.`,
    };
  }
}

/** `anyshape-plan view` lists its files there. On a static host the list is empty. */
async function openServed(): Promise<void> {
  for (const list of await fetchSource("the list of files", "files.json", "served")) {
    const names: string[] = JSON.parse(await list.data.text());
    const sources = [];
    for (const [index, name] of names.entries()) {
      sources.push(...(await fetchSource(name, `files/${index}`, "served")));
    }
    await openFiles(sources);
  }
}

const paramsOf = (address: string) => new URLSearchParams(new URL(address).hash.slice(1));

/** Opens what the server and the address name, and from then on keeps the address up to date. */
export async function start(): Promise<void> {
  await runTask("Starting", async () => {
    await openServed();
    await restore(paramsOf(location.href));
  });
  effect(() => {
    const params = describe();
    if (!files.value.plan) {
      return undefined;
    }
    const timer = setTimeout(() => history.replaceState(null, "", addressOf(params)), ADDRESS_DELAY_MS);
    return () => clearTimeout(timer);
  });
  addEventListener("hashchange", (event) => {
    // Not location's own: the timer above may have written over it since the change.
    const params = paramsOf(event.newURL);
    notice.value = null;
    if (params.has("plan")) {
      changeFiles({ plan: null, later: null, trace: null });
    }
    void restore(params);
  });
}
