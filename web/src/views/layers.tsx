/** The network's layers at one size. */
import type { ExplainedLayer, LayerOutline, LayerSummary, Outline } from "anyshape";
import { useMemo, useState } from "preact/hooks";
import { Chart } from "../charts/chart.js";
import { type FamilyColours, familyColours, TimeStrip } from "../charts/time-strip.js";
import type { Call, PlanFile } from "../core/service.js";
import { assignments, byteSize, counted, percent, shape, time, whole } from "../format.js";
import { Card, Facts } from "../parts/card.js";
import { type Column, Table } from "../parts/table.js";
import { changeView, choices } from "../state/view.js";
import { CandidatesPanel } from "./candidates.js";

export interface CallViewProps {
  plan: PlanFile;
  call: Call;
  layer: number | undefined;
}

interface Row extends LayerOutline, Omit<LayerSummary, "precision" | "twin"> {
  index: number;
  isPatched: boolean;
}

const outputOf = ({ output }: Row) => shape(output);

/** Only a single convolution runs on cuDNN, so its layer is the one in focus. */
function rowsOf(plan: PlanFile, { layers, from, runs, focus }: Outline): Row[] {
  const patched = new Set(from?.patches.map(({ layer }) => layer));
  const engine = runs === "cudnn" && focus?.winner;
  const kernel = engine ? { family: engine.family, label: engine.label, grids: [] } : {};
  // Field by field, as this runs for every layer at each step of a drag.
  return plan.summary.layers.map(({ name, op, fused, attributes }, index) => {
    const { family, label, measured, us, share, grids, output } = layers[index] as LayerOutline;
    const isPatched = patched.has(index);
    return {
      index,
      name,
      op,
      fused,
      attributes,
      family,
      label,
      measured,
      us,
      share,
      grids,
      output,
      isPatched,
      ...kernel,
    };
  });
}

function columnsOf(colourOf: FamilyColours, topShare: number): Column<Row>[] {
  const kernel = (row: Row) => (
    <>
      <i class="swatch" style={{ background: colourOf(row.family) }} />
      {row.label}
    </>
  );
  const share = (row: Row) => (
    <span class="meter" style={{ "--fill": `${(100 * row.share) / topShare}%` }}>
      {percent(row.share)}
    </span>
  );
  const us = (row: Row) => `${row.measured ? "" : "≈ "}${time(row.us)}`;
  return [
    { key: "index", title: "#", width: 42, numeric: true, value: (row) => row.index },
    { key: "layer", title: "Layer", width: 176, value: (row) => row.name },
    { key: "us", title: "Time", width: 88, numeric: true, value: (row) => row.us, show: us },
    { key: "share", title: "Share", width: 84, numeric: true, value: (row) => row.share, show: share },
    { key: "fused", title: "Fused", width: 116, value: (row) => row.fused || row.op },
    { key: "output", title: "Output", width: 114, value: outputOf },
    { key: "kernel", title: "Kernel", width: 186, value: (row) => row.label, show: kernel },
    {
      key: "grid",
      title: "Grid",
      width: 66,
      value: (row) => row.grids.join(", ") || null,
    },
    { key: "patched", title: "Patched", width: 66, value: (row) => (row.isPatched ? "yes" : null) },
  ];
}

function matches(row: Row, filter: string): boolean {
  const text = `${row.name} ${row.op} ${row.fused} ${row.label} ${outputOf(row)}`.toLowerCase();
  return filter
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

function LayerCard({ row, layer }: { row: Row; layer: ExplainedLayer }) {
  const operands = layer.operands.map(({ key, dims }) => `${key} ${shape(dims)}`);
  const launches = layer.launches.map(({ node, kernel, grid, threads, tiles, shared_bytes }) => {
    const block = threads > 0 ? ` of ${threads} threads, ${byteSize(shared_bytes)} shared` : "";
    return `node ${node}: ${kernel}, ${counted(grid, "block")}${block}, for ${counted(tiles, "tile")}`;
  });
  const facts: [string, string][] = [
    ["Operands", operands.join(" · ")],
    ["Kernel", row.label],
    [row.family === layer.family ? "Launches" : "If cuDNN refuses", launches.join("\n")],
    ["Each call sets", assignments(layer.updates)],
    ["Attributes", assignments(row.attributes)],
  ];
  return (
    <Card title="Layer" note={`${row.name} · ${row.op}`}>
      <div class="detail">
        <Facts facts={facts.filter(([, text]) => text)} />
      </div>
    </Card>
  );
}

export function LayersView({ plan, call: { explanation, work } }: CallViewProps) {
  const filter = choices.filter.value;
  const [colourOf] = useState(() => familyColours(explanation.layers));
  const all = useMemo(() => rowsOf(plan, explanation), [explanation]);
  const rows = useMemo(() => (filter ? all.filter((row) => matches(row, filter)) : all), [all, filter]);
  const focused = all[explanation.focus_layer ?? -1];
  // The highlight does not wait for the core, so that arrow keys can repeat.
  const selected = all[choices.layer.value ?? -1] ?? focused;
  const select = (index: number) => changeView({ layer: index });
  const search = (
    <input
      type="search"
      placeholder="Filter"
      aria-label="Filter layers"
      value={filter}
      onInput={({ currentTarget }) => changeView({ filter: currentTarget.value })}
    />
  );
  const shown = `${whole(rows.length)} of ${whole(all.length)}, ${percent(rows.reduce((sum, { share }) => sum + share, 0))} of the time`;
  const isMeasured = all.every(({ measured }) => measured);
  return (
    <>
      {all.length > 1 && (
        <Chart
          title="Where the time goes"
          note={
            isMeasured
              ? "in the order of the layers, as timed at the group's samples"
              : "in the order of the layers; ≈ marks the cost model's estimates"
          }
          draw={(width) => (
            <TimeStrip
              width={width}
              layers={all}
              colourOf={colourOf}
              selected={selected?.index ?? null}
              onSelect={select}
            />
          )}
        />
      )}
      <Table
        title="Layers"
        note={filter ? shown : `at ${assignments(explanation.sizes)}`}
        tools={search}
        columns={columnsOf(colourOf, all.reduce((top, { share }) => Math.max(top, share), 0) || 1)}
        rows={rows}
        visibleRows={8}
        selected={selected}
        onSelect={(row) => select(row.index)}
      />
      {work && <CandidatesPanel plan={plan} work={work} />}
      {focused && explanation.focus && <LayerCard row={focused} layer={explanation.focus} />}
    </>
  );
}
