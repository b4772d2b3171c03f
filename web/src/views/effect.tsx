/** How well each set of bounds suits a trace. */
import type { Coverage, Integer, Score } from "anyshape";
import { outsideParts } from "../charts/outside-bars.js";
import type { PlanFile } from "../core/service.js";
import { NONE, percent, short, whole } from "../format.js";
import { type Column, Table } from "../parts/table.js";

export interface EffectRow extends Score {
  name: string;
  /** The calls outside the ranges, for which nothing is tuned. */
  uncovered: number;
}

/** A call that is not covered has no distance, and a mean over the others would flatter the bounds. */
function distance(
  key: string,
  title: string,
  figure: (row: Score) => Integer,
  text = short,
): Column<EffectRow> {
  return {
    key,
    title,
    width: 112,
    numeric: true,
    value: (row) => (row.uncovered > 0 ? null : figure(row)),
    show: (row) => (row.uncovered > 0 ? NONE : text(Number(figure(row)))),
  };
}

function columnsOf(onTake: (bounds: Integer[]) => void): Column<EffectRow>[] {
  const name = (row: EffectRow) =>
    row.name === "Yours" ? (
      <strong>Yours</strong>
    ) : (
      <button type="button" class="link" aria-label={`Take: ${row.name}`} onClick={() => onTake(row.bounds)}>
        {row.name}
      </button>
    );
  const uncovered = (row: EffectRow) => {
    const calls = row.bucket_calls.reduce((sum, count) => sum + count, 0);
    return row.uncovered > 0 ? <strong class="bad">{percent(row.uncovered / calls)}</strong> : "none";
  };
  return [
    { key: "name", title: "Bounds", width: 150, value: (row) => row.name, show: name },
    {
      key: "uncovered_calls",
      title: "Not covered",
      width: 96,
      numeric: true,
      value: (row) => row.uncovered,
      show: uncovered,
    },
    distance("mean_distance", "Mean distance", (row) => row.mean_distance),
    distance("mean_relative", "Mean, relative", (row) => row.mean_relative, percent),
    distance("max_distance", "Worst distance", (row) => row.max_distance, whole),
    {
      key: "open_calls",
      title: "Past the last",
      width: 100,
      numeric: true,
      value: (row) => row.bucket_calls.at(-1) ?? 0,
    },
    { key: "bounds", title: "Values", width: 420, value: (row) => row.bounds.join(", ") },
  ];
}

interface EffectTableProps {
  plan: PlanFile | null;
  axis: string;
  rows: readonly EffectRow[];
  coverage: Coverage | undefined;
  onTake(bounds: Integer[]): void;
}

export function EffectTable({ plan, axis, rows, coverage, onTake }: EffectTableProps) {
  const parts = plan && coverage ? outsideParts(coverage, plan.summary.ranges) : [];
  return (
    <Table
      title="Effect"
      note="a call's distance is that to the size at which its bucket is tuned; less is better"
      columns={columnsOf(onTake)}
      rows={rows}
      context={{ axis }}
    >
      {parts.length > 0 && (
        <p class="callout">
          The plan is not tuned for calls outside its ranges:{" "}
          {parts.map(({ label, calls }) => `${whole(calls)} with ${label}`).join(", ")}. The other rows and
          the command widen the ranges to the trace.
        </p>
      )}
    </Table>
  );
}
