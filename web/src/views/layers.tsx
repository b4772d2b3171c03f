/** The network's layers at one size, and all about the selected one. */
import type { ExplainedLayer } from "anyshape";
import type { Call, PlanFile } from "../core/service.js";
import { assignments, byteSize, counted, layerName, shape } from "../format.js";
import { Card, Facts } from "../parts/card.js";
import { CandidatesPanel } from "./candidates.js";
import { LayerTable, type Row, TimeChart, useLayers } from "./layer-table.js";
import { describeStreamed, StreamChart } from "./stream.js";

export interface CallViewProps {
  plan: PlanFile;
  call: Call;
  layer: number | undefined;
}

export function LayerCard({ row, layer }: { row: Row; layer: ExplainedLayer }) {
  const operands = layer.operands.map(({ key, dims }) => `${key} ${shape(dims)}`);
  const launches = layer.launches.map(({ node, kernel, grid, threads, tiles, shared_bytes }) => {
    const block = threads > 0 ? ` of ${threads} threads, ${byteSize(shared_bytes)} shared` : "";
    return `node ${node}: ${kernel}, ${counted(grid, "block")}${block}, for ${counted(tiles, "tile")}`;
  });
  const facts: [string, string][] = [
    ["Operands", operands.join(" · ")],
    ["In a stream", describeStreamed(row)],
    ["Kernel", row.label],
    [row.family === layer.family ? "Launches" : "If cuDNN refuses", launches.join("\n")],
    ["Each call sets", assignments(layer.updates)],
    ["Attributes", assignments(row.attributes)],
  ];
  return (
    <Card title="Layer" note={`${layerName(row.index, row.name)} · ${row.op}`}>
      <div class="detail">
        <Facts facts={facts.filter(([, text]) => text)} />
      </div>
    </Card>
  );
}

export function LayersView({ plan, call: { explanation, work } }: CallViewProps) {
  const layers = useLayers(plan, explanation);
  return (
    <>
      <TimeChart layers={layers} />
      {plan.summary.stream && <StreamChart stream={plan.summary.stream} layers={layers} />}
      <LayerTable layers={layers} />
      {work && <CandidatesPanel plan={plan} work={work} explanation={explanation} />}
      {layers.focused && explanation.focus && <LayerCard row={layers.focused} layer={explanation.focus} />}
    </>
  );
}
