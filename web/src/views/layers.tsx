/** The network's layers at one size. */
import type { ExplainedLayer, Explanation } from "anyshape";
import { useMemo, useState } from "preact/hooks";
import { Chart } from "../charts/chart.js";
import { type FamilyColours, familyColours, TimeStrip } from "../charts/time-strip.js";
import type { PlanFile } from "../core/service.js";
import { assignments, byteSize, counted, percent, shape, time, whole } from "../format.js";
import { Card, Facts } from "../parts/card.js";
import { type Column, Table } from "../parts/table.js";
import { changeView, view } from "../state/view.js";
import { CandidatesPanel } from "./candidates.js";

export interface CallViewProps {
  plan: PlanFile;
  explanation: Explanation;
  /** The user's choice, if there is one. */
  layer: number | null;
}

interface Row extends ExplainedLayer {
  index: number;
  isPatched: boolean;
}

const outputOf = ({ operands }: Row) => shape(operands.find(({ written }) => written)?.dims ?? []);

function rowsOf({ layers, from, runs }: Explanation): Row[] {
  const patched = new Set(from?.patches.map(({ layer }) => layer));
  return layers.map((layer, index) => {
    const engine = runs === "cudnn" && layer.winner;
    const kernel = engine ? { family: engine.family, label: engine.label, launches: [] } : {};
    return { ...layer, ...kernel, index, isPatched: patched.has(index) };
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
    <span class="meter" style={{ "--fill": percent(row.share / topShare) }}>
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
      value: (row) => row.launches.map(({ grid }) => grid).join(", ") || null,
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

function LayerCard({ plan, row }: { plan: PlanFile; row: Row }) {
  const operands = row.operands.map(({ key, dims }) => `${key} ${shape(dims)}`);
  const launches = row.launches.map(({ node, kernel, grid, threads, tiles, shared_bytes }) => {
    const block = threads > 0 ? ` of ${threads} threads, ${byteSize(shared_bytes)} shared` : "";
    return `node ${node}: ${kernel}, ${counted(grid, "block")}${block}, for ${counted(tiles, "tile")}`;
  });
  const facts: [string, string][] = [
    ["Operands", operands.join(" · ")],
    ["Kernel", row.label],
    ["Launches", launches.join("\n")],
    ["Each call sets", assignments(row.updates)],
    ["Attributes", assignments(plan.summary.layers[row.index]?.attributes ?? {})],
  ];
  return (
    <Card title="Layer" note={`${row.name} · ${row.op}`}>
      <div class="detail">
        <Facts facts={facts.filter(([, text]) => text)} />
      </div>
    </Card>
  );
}

export function slowestLayer({ layers }: Explanation): number {
  return layers.reduce((slowest, { us }, index) => (us > (layers[slowest]?.us ?? 0) ? index : slowest), 0);
}

export function LayersView({ plan, explanation, layer }: CallViewProps) {
  const { filter } = view.value;
  const [colourOf] = useState(() => familyColours(explanation.layers));
  const [firstSlowest] = useState(() => slowestLayer(explanation));
  const all = useMemo(() => rowsOf(explanation), [explanation]);
  const rows = useMemo(() => (filter ? all.filter((row) => matches(row, filter)) : all), [all, filter]);
  const selected = all[layer ?? firstSlowest];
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
        columns={columnsOf(colourOf, all[slowestLayer(explanation)]?.share || 1)}
        rows={rows}
        visibleRows={8}
        selected={selected}
        onSelect={(row) => select(row.index)}
      />
      {selected && <CandidatesPanel plan={plan} layer={selected.index} group={explanation.group_id} />}
      {selected && <LayerCard plan={plan} row={selected} />}
    </>
  );
}
