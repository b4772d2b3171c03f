import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { ask, type Fault } from "./client.js";
import type { Service } from "./service.js";

export interface Answer<Value> {
  /** The latest that was given. It stays while the next is awaited, and beside a fault. */
  value?: Value | undefined;
  fault?: Fault;
}

const keyOf = (args: unknown) =>
  JSON.stringify(args, (_key, value) => (typeof value === "bigint" ? `${value}` : value));

/**
 * Asks whenever the arguments change, or not at all for null. One question is under way at a time and only the
 * newest waits, so a drag never builds up a queue.
 */
export function useAnswer<Method extends keyof Service>(
  method: Method,
  args: Parameters<Service[Method]> | null,
): Answer<Awaited<ReturnType<Service[Method]>>> {
  const [answer, setAnswer] = useState<Answer<Awaited<ReturnType<Service[Method]>>>>({});
  const line = useRef({ next: args, isRunning: false }).current;

  async function drain() {
    line.isRunning = true;
    while (line.next) {
      const asked = line.next;
      line.next = null;
      try {
        setAnswer({ value: await ask(method, ...asked) });
      } catch (fault) {
        setAnswer(({ value }) => ({ value, fault: fault as Fault }));
      }
    }
    line.isRunning = false;
  }

  useLayoutEffect(() => {
    line.next = args;
    if (!line.isRunning) {
      void drain();
    }
  }, [keyOf(args)]);
  return args ? answer : {};
}
