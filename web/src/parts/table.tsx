/** A table that sorts, selects and exports. It draws only the rows in sight, so their number is no matter. */
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Cell, downloadCsv } from "../export.js";
import { NONE } from "../format.js";
import { changeView, choices } from "../state/view.js";
import { Card } from "./card.js";

export interface Column<Row> {
  /** Heads the column in CSV, and names it in links. */
  key: string;
  title: string;
  width: number;
  numeric?: boolean;
  /** It holds names of layers, which are cut at their start. */
  isName?: boolean;
  /** It is only exported, as another column already shows it in some way. */
  isHidden?: boolean;
  /** What is sorted and exported, and shown unless there is `show`. */
  value(row: Row): Cell;
  show?(row: Row): ComponentChildren;
}

interface TableProps<Row> {
  title: string;
  note?: ComponentChildren;
  tools?: ComponentChildren;
  /** Stands above the rows. */
  children?: ComponentChildren;
  columns: readonly Column<Row>[];
  rows: readonly Row[];
  /** What the page says beside the table, such as the size. In CSV each is a column. */
  context?: Record<string, Cell>;
  visibleRows?: number;
  selected?: Row | undefined;
  onSelect?(row: Row): void;
}

/** As in the style sheet. */
const ROW_PX = 28;
const SPARE_ROWS = 2;
const collator = new Intl.Collator("en", { numeric: true });

/** Of a first column that numbers so many rows from 0. */
export const indexWidth = (count: number) => 24 + 8 * Math.max(String(count - 1).length, 2);

/** Empty cells come last, whichever way it goes. */
function sortRows<Row>(rows: readonly Row[], columns: readonly Column<Row>[], order: string): readonly Row[] {
  const sign = order.startsWith("-") ? -1 : 1;
  const column = columns.find(({ key }) => key === order.replace(/^-/, ""));
  const compare = (a: Cell, b: Cell) => {
    if (a === null || b === null) {
      return Number(a === null) - Number(b === null);
    }
    return sign * (column?.numeric ? Number(a) - Number(b) : collator.compare(`${a}`, `${b}`));
  };
  return column ? rows.toSorted((a, b) => compare(column.value(a), column.value(b))) : rows;
}

function Heading<Row>({ column, table, order }: { column: Column<Row>; table: string; order: string }) {
  const { key, numeric } = column;
  const cycle = numeric ? [`-${key}`, key, ""] : [key, `-${key}`, ""];
  const sort = () =>
    changeView({
      sort: { ...choices.sort.value, [table]: cycle[(cycle.indexOf(order) + 1) % cycle.length] ?? "" },
    });
  const direction = order === key ? "ascending" : order === `-${key}` ? "descending" : undefined;
  return (
    <th
      scope="col"
      class={numeric ? "numeric" : ""}
      style={{ width: `${column.width}px` }}
      aria-sort={direction}
    >
      <button type="button" class="sorter" onClick={sort}>
        {column.title}
      </button>
    </th>
  );
}

function Cells<Row>({ row, columns }: { row: Row; columns: readonly Column<Row>[] }) {
  return columns.map((column) => {
    const text = String(column.value(row) ?? NONE);
    return (
      <td
        key={column.key}
        class={column.numeric ? "numeric" : column.isName ? "name" : ""}
        title={column.numeric ? undefined : text}
      >
        {column.isName ? <bdi dir="ltr">{text}</bdi> : (column.show?.(row) ?? text)}
      </td>
    );
  });
}

export function Table<Row>(props: TableProps<Row>) {
  const { title, selected, onSelect, context = {}, visibleRows = 10 } = props;
  const columns = props.columns.filter(({ isHidden }) => !isHidden);
  const name = title.toLowerCase().replaceAll(" ", "-");
  const order = choices.sort.value[name] ?? "";
  const rows = useMemo(() => sortRows(props.rows, columns, order), [props.rows, order]);
  const place = selected === undefined ? -1 : rows.indexOf(selected);
  const scroller = useRef<HTMLDivElement>(null);
  const [topRow, setTopRow] = useState(0);
  const first = Math.max(Math.min(topRow, rows.length - visibleRows) - SPARE_ROWS, 0);
  const end = Math.min(first + visibleRows + 2 * SPARE_ROWS, rows.length);

  useLayoutEffect(() => {
    scroller.current?.scrollTo({ top: 0 });
  }, [order]);

  // Only a new selection is brought into sight. Rows that change places during a drag must not scroll.
  useLayoutEffect(() => {
    const box = scroller.current;
    if (box && place >= 0) {
      box.scrollTop = Math.min(Math.max(box.scrollTop, (place + 1 - visibleRows) * ROW_PX), place * ROW_PX);
    }
  }, [selected === undefined ? -1 : props.rows.indexOf(selected)]);

  function move(event: KeyboardEvent) {
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: visibleRows, PageUp: -visibleRows };
    const step = { ...steps, Home: -rows.length, End: rows.length }[event.key];
    const row = step && rows[Math.min(Math.max(place + step, 0), rows.length - 1)];
    if (row && onSelect) {
      event.preventDefault();
      onSelect(row);
    }
  }

  const save = () =>
    downloadCsv(name, [
      [...props.columns.map(({ key }) => key), ...Object.keys(context)],
      ...rows.map((row) => [...props.columns.map(({ value }) => value(row)), ...Object.values(context)]),
    ]);
  const tools = (
    <>
      {props.tools}
      <button type="button" class="quiet" aria-label={`Export ${title} as CSV`} onClick={save}>
        CSV
      </button>
    </>
  );
  return (
    <Card title={title} note={props.note} tools={tools}>
      {props.children}
      <div
        ref={scroller}
        class="rows"
        style={{ maxHeight: `${(visibleRows + 1.5) * ROW_PX}px` }}
        onScroll={({ currentTarget }) => setTopRow(Math.floor(currentTarget.scrollTop / ROW_PX))}
      >
        {/* biome-ignore lint/a11y/useAriaPropsSupportedByRole: there is an active row only where it is a grid */}
        <table
          role={onSelect ? "grid" : undefined}
          tabIndex={onSelect ? 0 : undefined}
          aria-label={title}
          aria-rowcount={rows.length + 1}
          aria-activedescendant={place >= first && place < end ? `${name}-${place}` : undefined}
          onKeyDown={move}
        >
          <thead>
            <tr>
              {columns.map((column) => (
                <Heading key={column.key} column={column} table={name} order={order} />
              ))}
            </tr>
          </thead>
          <tbody style={{ "--above": `${first * ROW_PX}px`, "--below": `${(rows.length - end) * ROW_PX}px` }}>
            {rows.slice(first, end).map((row, index) => (
              <tr
                key={first + index}
                id={`${name}-${first + index}`}
                aria-rowindex={first + index + 2}
                aria-selected={onSelect && row === selected}
                onClick={() => onSelect?.(row)}
              >
                <Cells row={row} columns={columns} />
              </tr>
            ))}
          </tbody>
        </table>
        {rows.length === 0 && <p class="note pad">Nothing to list.</p>}
      </div>
    </Card>
  );
}
