/** The page's whole state as the fragment of a link, which a browser never sends to a server. */
import { batch } from "@preact/signals";
import { ask } from "../core/client.js";
import { DRAFT_NAME, type Draft, draft } from "./draft.js";
import { awaited, changeFiles, type Files, files, KINDS, SLOTS, type Slot } from "./files.js";
import { copyText, runTask } from "./notice.js";
import { isPacked, MAX_LINK_CHARACTERS, pack, unpack } from "./packing.js";
import {
  exampleSource,
  keepSource,
  read,
  type Source,
  servedNames,
  servedSource,
  syntheticSource,
} from "./sources.js";
import { isKey, keep, newKey, recall } from "./store.js";
import { parseCount, readView, view, writeView } from "./view.js";

/** The origin of a file that the link only names. */
const NOT_HELD = "local";

export const addressOf = (params: URLSearchParams) => new URL(`#${params}`, location.href).href;

/** The view, and where each file is to be found. */
export function describe(): URLSearchParams {
  const params = new URLSearchParams();
  writeView(view.value, params);
  for (const slot of SLOTS) {
    const file = files.value[slot];
    const name = file?.name ?? awaited.value[slot];
    if (name !== undefined) {
      params.set(slot, file?.origin ?? NOT_HELD);
      params.set(`${slot}.name`, name);
    }
    if (file?.modified) {
      params.set(`${slot}.modified`, String(file.modified));
    }
    if (file?.options) {
      params.set(`${slot}.options`, JSON.stringify(file.options));
    }
  }
  if (draft.value) {
    params.set("draft", draft.value.key);
  }
  return params;
}

/** Packs the user's files into the link while they fit. Of a model only the plan goes, if it has one, never the weights. */
async function copyLink(): Promise<void> {
  const params = describe();
  const leftOut: string[] = [];
  let held = 0;
  const add = async (key: string, name: string, data: Blob) => {
    const packed = await pack(data);
    const fits = packed !== null && addressOf(params).length + packed.length <= MAX_LINK_CHARACTERS;
    params.set(key, fits ? packed : NOT_HELD);
    held += Number(fits);
    leftOut.push(...(fits ? [] : [name]));
  };
  for (const slot of SLOTS) {
    const file = files.value[slot];
    if (file?.kind === "nodes") {
      params.set(slot, NOT_HELD);
    } else if (file && file.origin !== "example" && file.origin !== "synthetic") {
      const isModel = file.kind === "plan" && file.modelId !== undefined;
      await add(slot, file.name, isModel ? new Blob([await ask("planText", file.id)]) : file.data);
    }
  }
  params.delete("draft");
  if (draft.value && view.value.tab === "editor") {
    await add("draft", DRAFT_NAME, new Blob([draft.value.text]));
  }
  const holds = held > 0 ? " It holds your files, so whoever has it can read them." : "";
  const lacks = leftOut.length > 0 ? ` Too large for a link, so send beside it: ${leftOut.join(", ")}.` : "";
  const unshared = files.value.nodes
    ? ` A link holds no weights, so send beside it: ${files.value.nodes.name}.`
    : "";
  await copyText(addressOf(params), `Link copied.${holds}${lacks}${unshared}`);
}

export function share(): Promise<void> {
  return runTask("Making the link", copyLink);
}

/** What a link holds is given a key of its own, so that the address stays short from then on. */
async function findSource(name: string, origin: string): Promise<Source | undefined> {
  if (isPacked(origin)) {
    return { name, data: await unpack(origin), origin: newKey() };
  }
  if (isKey(origin)) {
    const data = await recall(origin);
    return data && { name, data, origin };
  }
  if (origin === "served") {
    return servedSource(name, await servedNames());
  }
  return origin === "example" ? exampleSource(name) : undefined;
}

async function restoreFile(params: URLSearchParams, slot: Slot, plan: Files["plan"]): Promise<Files[Slot]> {
  const origin = params.get(slot);
  const name = params.get(`${slot}.name`) ?? slot;
  const options = params.get(`${slot}.options`) ?? undefined;
  const open = files.value[slot];
  const isOpen = open?.origin === origin && open.name === name && JSON.stringify(open.options) === options;
  if (origin === null || (isOpen && origin !== "synthetic")) {
    return isOpen ? open : null;
  }
  const found = origin === "synthetic" ? plan && syntheticSource(plan) : await findSource(name, origin);
  const modified = parseCount(params.get(`${slot}.modified`)) ?? undefined;
  const source = found && { ...found, modified, options: options && JSON.parse(options) };
  const file = source && (await read(source, { kinds: KINDS[slot], takesNodes: slot === "nodes" }));
  if (!source || !file || file.kind === "draft" || (slot === "nodes" && file.kind !== "nodes")) {
    return null;
  }
  if (isPacked(origin)) {
    keepSource(source);
  }
  return { ...source, ...file };
}

/** Undefined if the editor is to stay as it is. */
async function restoreDraft(origin: string | null): Promise<Draft | undefined> {
  if (origin === null || origin === draft.value?.key) {
    return undefined;
  }
  const source = await findSource(DRAFT_NAME, origin);
  if (!source) {
    throw new Error(`it does not hold ${DRAFT_NAME}, and nor does this browser`);
  }
  const text = await source.data.text();
  if (source.origin !== origin) {
    void keep(source.origin, DRAFT_NAME, text);
  }
  return { key: source.origin, text };
}

/** Shows all that the link describes, at once. One that names no plan is a view of the files that are open. */
export async function restore(params: URLSearchParams): Promise<void> {
  const slots = SLOTS.filter((slot) => params.has("plan") || params.has(slot));
  const restored: Partial<Record<Slot, Files[Slot]>> = {};
  for (const slot of slots) {
    const { plan } = { ...files.value, ...restored } as Files;
    restored[slot] = (await runTask("Reading the link", () => restoreFile(params, slot, plan))) ?? null;
  }
  const text = await runTask("Reading the link", () => restoreDraft(params.get("draft")));
  const missing = slots.filter(
    (slot) => params.has(slot) && !restored[slot] && params.get(slot) !== "synthetic",
  );
  batch(() => {
    changeFiles(restored as Partial<Files>);
    awaited.value = Object.fromEntries(missing.map((slot) => [slot, params.get(`${slot}.name`) ?? slot]));
    draft.value = text ?? draft.value;
    view.value = readView(params);
  });
}
