/** The network's layers at one size, as rows that the table, the strip and the graph share. */
import type { LayerOutline, LayerSummary, Outline } from "anyshape";
import { useMemo, useState } from "preact/hooks";
import { Chart } from "../charts/chart.js";
import { type FamilyColours, familyColours, TimeStrip } from "../charts/time-strip.js";
import type { PlanFile } from "../core/service.js";
import { assignments, layerTime, percent, shape, whole } from "../format.js";
import { type Column, indexWidth, Table } from "../parts/table.js";
import { changeView, choices } from "../state/view.js";
import { STREAM_COLUMNS } from "./stream.js";

export interface Row extends LayerOutline, Omit<LayerSummary, "precision" | "twin"> {
  index: number;
  stage: number;
  isPatched: boolean;
}

const outputOf = ({ output }: Row) => shape(output);

/** Only a single convolution runs on cuDNN, so its layer is the one in focus. */
function rowsOf(plan: PlanFile, { layers, from, runs, focus, stages }: Outline): Row[] {
  const patched = new Set(from?.patches.map(({ layer }) => layer));
  const engine = runs === "cudnn" && focus?.winner;
  // Field by field, as this runs for every layer at each step of a drag.
  return plan.summary.layers.map(({ name, op, fused, attributes, look_back, look_ahead }, index) => {
    const { family, label, measured, us, share, grids, output, state_bytes } = layers[index] as LayerOutline;
    const isPatched = patched.has(index);
    return {
      index,
      stage: stages?.findLastIndex(({ first_layer }) => first_layer <= index) ?? 0,
      name,
      op,
      fused: state_bytes === undefined ? fused : `State of ${fused}`,
      attributes,
      look_back,
      look_ahead,
      state_bytes,
      family: engine ? engine.family : family,
      label: engine ? engine.label : label,
      measured,
      us,
      share,
      grids: engine ? [] : grids,
      output,
      isPatched,
    };
  });
}

function columnsOf(colourOf: FamilyColours, topShare: number, explanation: Outline): Column<Row>[] {
  const stage: Column<Row> = {
    key: "stage",
    title: "Stage",
    width: 60,
    numeric: true,
    value: (row) => row.stage,
  };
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
  return [
    {
      key: "index",
      title: "#",
      width: indexWidth(explanation.layers.length),
      numeric: true,
      value: (row) => row.index,
    },
    { key: "layer", title: "Layer", width: 164, isName: true, value: (row) => row.name },
    ...(explanation.stages ? [stage] : []),
    ...(explanation.state_bytes === undefined ? [] : STREAM_COLUMNS),
    { key: "us", title: "Time", width: 88, numeric: true, value: (row) => row.us, show: layerTime },
    {
      key: "source",
      title: "Source",
      width: 0,
      isHidden: true,
      value: (row) => (row.measured ? "timed at the group's samples" : "estimated"),
    },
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

export const selectLayer = (index: number) => changeView({ layer: index });

export function useLayers(plan: PlanFile, explanation: Outline) {
  const filter = choices.filter.value;
  const [colourOf] = useState(() => familyColours(explanation.layers));
  const all = useMemo(() => rowsOf(plan, explanation), [explanation]);
  const found = useMemo(() => (filter ? all.filter((row) => matches(row, filter)) : all), [all, filter]);
  const focused = all[explanation.focus_layer ?? -1];
  // The highlight does not wait for the core, so that arrow keys can repeat.
  const selected = all[choices.layer.value ?? -1] ?? focused;
  return { explanation, colourOf, all, found, focused, selected };
}

export type Layers = ReturnType<typeof useLayers>;

/** Says at what size the times hold, and which were never measured. */
export function describeTimes({ all, explanation }: Layers): string {
  const estimated = all.filter(({ measured }) => !measured).length;
  const size = assignments(explanation.sizes);
  if (estimated === 0) {
    return `for ${size}, as timed at the group's samples`;
  }
  return `for ${size}; ${estimated === all.length ? "all" : whole(estimated)} are the cost model's estimates (≈)`;
}

export function TimeChart({ layers }: { layers: Layers }) {
  const { all, colourOf, selected } = layers;
  const draw = (width: number) => (
    <TimeStrip
      width={width}
      layers={all}
      colourOf={colourOf}
      selected={selected?.index ?? null}
      onSelect={selectLayer}
    />
  );
  return all.length > 1 ? (
    <Chart title="Where the time goes" note={describeTimes(layers)} draw={draw} />
  ) : null;
}

export function LayerSearch({ label, onEnter }: { label: string; onEnter?(isBackwards: boolean): void }) {
  return (
    <input
      type="search"
      placeholder={label}
      aria-label={`${label} layers`}
      value={choices.filter.value}
      onInput={({ currentTarget }) => changeView({ filter: currentTarget.value })}
      onKeyDown={({ key, shiftKey }) => key === "Enter" && onEnter?.(shiftKey)}
    />
  );
}

/** Beside the graph it is brief: the graph has the search, and only the CSV has every column. */
export function LayerTable({ layers, isBrief = false }: { layers: Layers; isBrief?: boolean }) {
  const { all, found, explanation, selected, colourOf } = layers;
  const share = percent(found.reduce((sum, row) => sum + row.share, 0));
  const size = assignments(explanation.sizes);
  const columns = columnsOf(
    colourOf,
    all.reduce((top, row) => Math.max(top, row.share), 0) || 1,
    explanation,
  );
  const isBriefKey = (key: string) => ["index", "layer", "us"].includes(key);
  return (
    <Table
      title="Layers"
      note={
        found === all ? `at ${size}` : `${whole(found.length)} of ${whole(all.length)}, ${share} of the time`
      }
      tools={!isBrief && <LayerSearch label="Filter" />}
      columns={
        isBrief ? columns.map((column) => ({ ...column, isHidden: !isBriefKey(column.key) })) : columns
      }
      rows={found}
      context={{ size, group: explanation.group_id }}
      visibleRows={isBrief ? 20 : 8}
      selected={selected}
      onSelect={(row) => selectLayer(row.index)}
    />
  );
}
