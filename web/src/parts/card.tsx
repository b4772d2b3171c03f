import type { ComponentChildren } from "preact";
import type { Fault } from "../core/client.js";

interface CardProps {
  title: string;
  note?: ComponentChildren;
  tools?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, note, tools, children }: CardProps) {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <span class="note">{note}</span>
        <div class="tools">{tools}</div>
      </header>
      {children}
    </section>
  );
}

/** Names with their values: in rows, or as large figures side by side. */
export function Facts({ facts, large }: { facts: [string, ComponentChildren][]; large?: boolean }) {
  return (
    <dl class={large ? "figures" : "facts"}>
      {facts.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Empty({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function describeFault({ line, column, path, message }: Fault): string {
  const place = [line && `line ${line}`, column && `column ${column}`, path?.startsWith("/") && `at ${path}`];
  return [place.filter(Boolean).join(", "), message].filter(Boolean).join(": ");
}

export function FaultNote({ fault }: { fault: Fault | undefined }) {
  return fault ? (
    <p class="callout" role="alert">
      {describeFault(fault)}
    </p>
  ) : null;
}
