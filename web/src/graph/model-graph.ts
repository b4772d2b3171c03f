/** A model's own nodes in the form of a network's graph, with those that anyshape lacks marked. */
import type { Graph, ModelNodes } from "anyshape";

type Node = ModelNodes["nodes"][number];
type Refusal = ModelNodes["unsupported"][number];

export interface ModelGraph {
  graph: Graph;
  /** By the graph's layer. */
  nodes: (Node & { refusals: Refusal[] })[];
}

/** Each after those whose results it reads, and otherwise in the file's order. Any in a circle come last. */
function inOrder(nodes: readonly Node[]): Node[] {
  const made = new Set(nodes.flatMap(({ writes }) => writes).filter(Boolean));
  const waiting = new Map<string, Node[]>();
  const ordered = new Set<Node>();
  for (const first of nodes) {
    const ready = [first];
    for (let node = ready.pop(); node; node = ready.pop()) {
      const lacking = node.reads.find((name) => made.has(name));
      if (lacking !== undefined) {
        waiting.set(lacking, waiting.get(lacking) ?? []);
        waiting.get(lacking)?.push(node);
        continue;
      }
      ordered.add(node);
      for (const name of node.writes.filter((value) => made.delete(value))) {
        ready.push(...(waiting.get(name) ?? []));
      }
    }
  }
  return [...new Set([...ordered, ...nodes])];
}

/** A refusal belongs to the node of its name, or to the one that holds or calls that. */
function ownersOf(nodes: readonly Node[]): (refusal: Refusal) => Node[] {
  const named = new Map(nodes.map(({ name }): [string, Node[]] => [name, []]));
  for (const node of nodes) {
    named.get(node.name)?.push(node);
  }
  const holders = new Map(nodes.flatMap((node) => node.inner_nodes.map((name) => [name, node])));
  return ({ op, node: name }) => {
    const own = named.get(name)?.filter((node) => op === null || node.op === op) ?? [];
    const callers = [...name.matchAll(/\//g)].flatMap(({ index }) => named.get(name.slice(0, index)) ?? []);
    const holder = holders.get(name);
    return own.length > 0 ? own : holder ? [holder] : callers.slice(-1);
  };
}

export function modelGraph(model: ModelNodes): ModelGraph {
  const nodes = inOrder(model.nodes).map((node) => ({ ...node, refusals: [] as Refusal[] }));
  const findOwners = ownersOf(nodes);
  for (const refusal of model.unsupported) {
    for (const owner of findOwners(refusal) as ModelGraph["nodes"]) {
      owner.refusals.push(refusal);
    }
  }
  const constants = new Set(model.constants);
  const kinds = new Map<string, Graph["tensors"][number]["kind"]>([
    ...nodes.flatMap(({ writes }) => writes.filter(Boolean).map((name) => [name, "internal"] as const)),
    ...model.outputs.map((name) => [name, "output"] as const),
    ...model.inputs.filter((name) => !constants.has(name)).map((name) => [name, "input"] as const),
  ]);
  const places = new Map([...kinds.keys()].map((name, index) => [name, index]));
  const placesOf = (names: readonly string[]) => names.flatMap((name) => places.get(name) ?? []);
  return {
    nodes,
    graph: {
      // Only a model that runs has known types, and only then are they drawn.
      tensors: [...kinds].map(([name, kind]) => ({ name, kind, dtype: "f32" })),
      layers: nodes.map(({ reads, writes }) => ({ reads: placesOf(reads), writes: placesOf(writes) })),
    },
  };
}
