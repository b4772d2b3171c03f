/**
 * Places a diagram with dagre. Its searches are recursive and more than linear, so a long network is cut where
 * the fewest edges cross, and the sections are placed one below another.
 */
import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel } from "@dagrejs/dagre";
import {
  type Box,
  type Diagram,
  type DiagramEdge,
  type Layout,
  middleOf,
  type PlacedEdge,
  type Point,
} from "./diagram.js";

const LAYER_SIZE = { width: 216, height: 48 };
const PORT_SIZE = { width: 150, height: 26 };
/** The same for every size of call, so that the layout need not follow a drag. */
const LABEL_SIZE = { width: 124, height: 14 };
const LABEL_GAP_PX = 7;
const RANK_GAP_PX = 24;
const SECTION_GAP_PX = RANK_GAP_PX + LABEL_SIZE.height;
const LANE_PX = 8;
const MARGIN_PX = 16;
const MAX_SECTION_NODES = 250;
/** An edge costs dagre a node for each rank that it passes. */
const MAX_SECTION_SPAN = 4000;

/** The index of the node after each section. */
function sectionEnds({ nodes, edges }: Diagram): number[] {
  const crossings = new Int32Array(nodes.length + 1);
  const sources = nodes.map((): number[] => []);
  for (const { from, to } of edges) {
    sources[to]?.push(from);
    crossings.subarray(from + 1, to + 1).forEach((count, index, part) => {
      part[index] = count + 1;
    });
  }
  const ends: number[] = [];
  for (let start = 0; start < nodes.length; start = ends.at(-1) as number) {
    let limit = start;
    for (
      let span = 0;
      limit < Math.min(start + MAX_SECTION_NODES, nodes.length) && span < MAX_SECTION_SPAN;
      limit++
    ) {
      span += (sources[limit] ?? []).reduce((sum, from) => sum + (from < start ? 0 : limit - from), 0);
    }
    const choices = crossings.subarray(Math.ceil((start + limit) / 2), limit + 1);
    ends.push(limit + 1 - choices.length + choices.lastIndexOf(Math.min(...choices)));
  }
  return ends;
}

function boxAround(points: readonly Point[]): Box {
  const box = { left: Infinity, top: Infinity, right: -Infinity, bottom: -Infinity };
  for (const { x, y } of points) {
    [box.left, box.right] = [Math.min(box.left, x), Math.max(box.right, x)];
    [box.top, box.bottom] = [Math.min(box.top, y), Math.max(box.bottom, y)];
  }
  return box;
}

const cornersOf = ({ left, top, right, bottom }: Box): Point[] => [
  { x: left, y: top },
  { x: right, y: bottom },
];

/** Leaves each point straight down, and reaches the next in the same way. */
function curveThrough(points: readonly Point[]): string {
  const steps = points.map(({ x, y }, index) => {
    const before = points[index - 1];
    const middle = ((before?.y ?? y) + y) / 2;
    return before ? `C${before.x} ${middle} ${x} ${middle} ${x} ${y}` : `M${x} ${y}`;
  });
  return `${steps.join("")}m-3.5 -6l3.5 6l3.5 -6`;
}

/** An edge meets a node as near as it can to straight above or below its next point. */
function placeEdge(edge: DiagramEdge, from: Box, to: Box, bends: readonly Point[], label: Point): PlacedEdge {
  const meet = (node: Box, near: Point | undefined, y: number) => {
    const { x } = middleOf(node);
    const reach = (node.right - node.left) / 2 - 14;
    return { x: x + Math.min(Math.max((near?.x ?? x) - x, -reach), reach), y };
  };
  const points = [meet(from, bends[0], from.bottom), ...bends, meet(to, bends.at(-1), to.top)];
  const text = { x: label.x + LABEL_SIZE.width, y: label.y };
  return { ...edge, ...boxAround([...points, text]), path: curveThrough(points), label };
}

function runDagre({ nodes }: Diagram, start: number, end: number, edges: readonly DiagramEdge[]) {
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>({ multigraph: true });
  graph.setGraph({ ranksep: RANK_GAP_PX, nodesep: 24, edgesep: 12 });
  for (let node = start; node < end; node++) {
    graph.setNode(String(node), { ...(nodes[node]?.layer === undefined ? PORT_SIZE : LAYER_SIZE) });
  }
  for (const { from, to, tensor } of edges) {
    // The edges of a chain weigh more than those that skip it, which keeps the chain straight.
    const label = {
      ...LABEL_SIZE,
      labelpos: "r" as const,
      labeloffset: LABEL_GAP_PX,
      weight: to - from === 1 ? 4 : 1,
    };
    graph.setEdge(String(from), String(to), label, String(tensor));
  }
  layout(graph);
  return graph;
}

/** Adds the nodes from `start` to `end` and the edges among them below what is placed. */
function placeSection(
  diagram: Diagram,
  start: number,
  end: number,
  placed: Pick<Layout, "nodes" | "edges">,
): void {
  const edges = diagram.edges.filter(({ from, to }) => from >= start && to < end);
  const graph = runDagre(diagram, start, end, edges);
  const last = placed.nodes.at(-1);
  const dx = last ? middleOf(last).x - (graph.node(String(start)).x ?? 0) : 0;
  const dy = placed.nodes.reduce((lowest, { bottom }) => Math.max(lowest, bottom + SECTION_GAP_PX), 0);
  const moved = ({ x = 0, y = 0 }: Partial<Point>) => ({ x: Math.round(x + dx), y: Math.round(y + dy) });
  for (const [index, node] of diagram.nodes.slice(start, end).entries()) {
    const { width, height, ...place } = graph.node(String(start + index));
    const { x, y } = moved(place);
    placed.nodes.push({
      ...node,
      left: x - width / 2,
      right: x + width / 2,
      top: y - height / 2,
      bottom: y + height / 2,
    });
  }
  for (const edge of edges) {
    const { points = [], ...middle } = graph.edge(String(edge.from), String(edge.to), String(edge.tensor));
    const { x, y } = moved(middle);
    const [from, to] = [placed.nodes[edge.from] as Box, placed.nodes[edge.to] as Box];
    placed.edges.push(
      placeEdge(edge, from, to, points.slice(1, -1).map(moved), { x: x - LABEL_SIZE.width / 2, y }),
    );
  }
}

/** An edge between sections goes straight if its nodes are near, and else down its tensor's lane at the left. */
function placeCrossing(
  edge: DiagramEdge,
  nodes: readonly Box[],
  laneOf: (edge: DiagramEdge) => number,
): PlacedEdge {
  const [from, to] = [nodes[edge.from] as Box, nodes[edge.to] as Box];
  const y = to.top - SECTION_GAP_PX / 2;
  if (to.top - from.bottom <= 2 * SECTION_GAP_PX) {
    return placeEdge(edge, from, to, [], { x: middleOf(to).x + LABEL_GAP_PX, y });
  }
  const x = laneOf(edge);
  const bends = [
    { x, y: from.bottom + SECTION_GAP_PX },
    { x, y: to.top - SECTION_GAP_PX },
  ];
  return placeEdge(edge, from, to, bends, { x: to.left - LABEL_SIZE.width, y: to.top });
}

/** Gives each tensor the nearest lane that is free from its writer to its last reader. */
function lanes(edges: readonly DiagramEdge[], left: number): (edge: DiagramEdge) => number {
  const lastReaders = new Map(edges.map(({ tensor, to }) => [tensor, to]));
  const byTensor = new Map<number, number>();
  const busyUntil: number[] = [];
  return ({ tensor, from }) => {
    const free = busyUntil.findIndex((node) => node <= from);
    const lane = byTensor.get(tensor) ?? (free < 0 ? busyUntil.length : free);
    byTensor.set(tensor, lane);
    busyUntil[lane] = lastReaders.get(tensor) as number;
    return left - (lane + 3) * LANE_PX;
  };
}

export function layOut(diagram: Diagram): Layout {
  const placed: Pick<Layout, "nodes" | "edges"> = { nodes: [], edges: [] };
  const ends = sectionEnds(diagram);
  for (const [index, end] of ends.entries()) {
    placeSection(diagram, ends[index - 1] ?? 0, end, placed);
  }
  const extent = () => boxAround([...placed.nodes, ...placed.edges].flatMap(cornersOf));
  const crossing = diagram.edges.filter(({ from, to }) => ends.some((end) => from < end && end <= to));
  const laneOf = lanes(crossing, extent().left);
  for (const edge of crossing.toSorted((a, b) => a.from - b.from)) {
    placed.edges.push(placeCrossing(edge, placed.nodes, laneOf));
  }
  const { left, top, right, bottom } = extent();
  return {
    ...placed,
    left: left - MARGIN_PX,
    top: top - MARGIN_PX,
    right: right + MARGIN_PX,
    bottom: bottom + MARGIN_PX,
  };
}
