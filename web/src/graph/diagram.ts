/** What is drawn of a network: a node for each layer, input and output, and an edge for each tensor between two. */
import type { Graph } from "anyshape";

export interface Box {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

/** One of a layer, or of a tensor that is an input or an output. */
export type DiagramNode = { layer: number; port?: undefined } | { layer?: undefined; port: number };

export interface DiagramEdge {
  from: number;
  to: number;
  tensor: number;
}

/** Every edge leads to a later node. */
export interface Diagram {
  nodes: DiagramNode[];
  edges: DiagramEdge[];
}

export interface Point {
  x: number;
  y: number;
}

export interface PlacedEdge extends DiagramEdge, Box {
  /** With its arrowhead, as the data of an SVG path. */
  path: string;
  /** Where its text begins. */
  label: Point;
}

export interface Layout extends Box {
  nodes: (DiagramNode & Box)[];
  edges: PlacedEdge[];
}

/** Weights are left out. Several layers may each write a part of a tensor, and a reader is joined to them all. */
export function diagramOf({ tensors, layers }: Graph): Diagram {
  const nodes: DiagramNode[] = [];
  const edges: DiagramEdge[] = [];
  const writers = tensors.map((): number[] => []);
  const add = (node: DiagramNode, reads: Iterable<number>) => {
    for (const tensor of reads) {
      edges.push(...(writers[tensor] ?? []).map((from) => ({ from, to: nodes.length, tensor })));
    }
    return nodes.push(node) - 1;
  };
  const lastWriters = new Map(layers.flatMap(({ writes }, layer) => writes.map((tensor) => [tensor, layer])));
  for (const [layer, { reads, writes }] of layers.entries()) {
    for (const port of reads) {
      if (tensors[port]?.kind === "input" && writers[port]?.length === 0) {
        writers[port].push(add({ port }, []));
      }
    }
    const node = add({ layer }, new Set(reads));
    for (const tensor of writes) {
      // A layer that works in place supersedes the earlier writers.
      writers[tensor] = reads.includes(tensor) ? [node] : [...(writers[tensor] ?? []), node];
      if (tensors[tensor]?.kind === "output" && lastWriters.get(tensor) === layer) {
        add({ port: tensor }, [tensor]);
      }
    }
  }
  return { nodes, edges };
}

export const middleOf = ({ left, top, right, bottom }: Box): Point => ({
  x: (left + right) / 2,
  y: (top + bottom) / 2,
});

export const overlaps = (a: Box, b: Box) =>
  a.left <= b.right && b.left <= a.right && a.top <= b.bottom && b.top <= a.bottom;
