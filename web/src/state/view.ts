/** All that the user has chosen, apart from files, and its form in a link. */
import { computed, type ReadonlySignal, signal } from "@preact/signals";
import type { Sizes } from "anyshape";

export const TABS = ["layers", "graph", "groups", "buckets", "compare", "editor"] as const;
export const COLOURINGS = ["winner", "cudnn", "time"] as const;
export const CHANGE_FILTERS = ["all", "winners", "slower", "faster"] as const;
export type ChangeFilter = (typeof CHANGE_FILTERS)[number];
export type Tab = (typeof TABS)[number];
export type Colouring = (typeof COLOURINGS)[number];

export interface View {
  tab: Tab;
  device: number;
  /** Of this call and of the one before. Axes that are left out are at the plan's starting sizes. */
  sizes: Sizes;
  from: Sizes;
  /** `from` stays as it is when `sizes` change. */
  pinned: boolean;
  /** Every patch between the two is listed, with all its changes. */
  unfolded: boolean;
  /** In a plan for batches: the sizes of items as they were typed, and whether the call is that list. */
  items: string;
  listed: boolean;
  /** Null: the whole network. */
  layer: number | null;
  /** Null: the group of `sizes`. */
  group: number | null;
  colour: Colouring;
  filter: string;
  /** By table: a column's key, after a minus for falling order. */
  sort: Record<string, string>;
  /** The axis whose bounds are being edited, and the edited bounds by axis. */
  axis: string;
  bounds: Record<string, string>;
  /** Fields hold their text as it was typed, valid or not. Empty is the default. */
  count: string;
  model: string;
  inputs: string;
  values: string;
  /** What was entered in a model's form and is not applied yet. */
  form: Record<string, string>;
  changes: ChangeFilter;
  /** The middle of the graph's window and its zoom, as "x,y,scale". */
  camera: string;
}

export const FIRST_VIEW: View = {
  tab: "layers",
  device: 0,
  sizes: {},
  from: {},
  pinned: false,
  unfolded: false,
  items: "",
  listed: false,
  layer: null,
  group: null,
  colour: "winner",
  filter: "",
  sort: {},
  axis: "",
  bounds: {},
  count: "",
  model: "",
  inputs: "",
  values: "",
  form: {},
  changes: "all",
  camera: "",
};

export const view = signal(FIRST_VIEW);

/** Each choice on its own. Components read these, so that a drag does not redraw what it leaves alone. */
export const choices = Object.fromEntries(
  Object.keys(FIRST_VIEW).map((key) => [key, computed(() => view.value[key as keyof View])]),
) as { [Key in keyof View]: ReadonlySignal<View[Key]> };

export function changeView(changes: Partial<View>): void {
  view.value = { ...view.value, ...changes };
}

/** Leaves out what is as in the first view. A record becomes keys such as "sizes.height". */
export function writeView(chosen: View, params: URLSearchParams): void {
  for (const [key, value] of Object.entries(chosen)) {
    if (typeof value === "object" && value !== null) {
      for (const [name, member] of Object.entries(value)) {
        params.set(`${key}.${name}`, String(member));
      }
    } else if (value !== FIRST_VIEW[key as keyof View]) {
      params.set(key, String(value));
    }
  }
}

export function parseCount(text: string | null): number | null {
  return /^\d{1,15}$/.test(text?.trim() ?? "") ? Number(text) : null;
}

/** What is malformed is left as in the first view. */
export function readView(params: URLSearchParams): View {
  function record<Member>(key: string, parse: (text: string) => Member | null): Record<string, Member> {
    const entries = [...params].flatMap(([name, text]) => {
      const member = name.startsWith(`${key}.`) ? parse(text) : null;
      return member === null ? [] : [[name.slice(key.length + 1), member] as const];
    });
    return Object.fromEntries(entries);
  }
  return {
    tab: TABS.find((tab) => tab === params.get("tab")) ?? FIRST_VIEW.tab,
    device: parseCount(params.get("device")) ?? 0,
    sizes: record("sizes", parseCount),
    from: record("from", parseCount),
    pinned: params.has("pinned"),
    unfolded: params.has("unfolded"),
    items: params.get("items") ?? "",
    listed: params.has("listed"),
    layer: parseCount(params.get("layer")),
    group: parseCount(params.get("group")),
    colour: COLOURINGS.find((colour) => colour === params.get("colour")) ?? FIRST_VIEW.colour,
    filter: params.get("filter") ?? "",
    sort: record("sort", String),
    axis: params.get("axis") ?? "",
    bounds: record("bounds", String),
    count: params.get("count") ?? "",
    model: params.get("model") ?? "",
    inputs: params.get("inputs") ?? "",
    values: params.get("values") ?? "",
    form: record("form", String),
    changes: CHANGE_FILTERS.find((filter) => filter === params.get("changes")) ?? FIRST_VIEW.changes,
    camera: params.get("camera") ?? "",
  };
}
