/** The page's side of the worker. */
import { signal } from "@preact/signals";
import type { ErrorDetails } from "anyshape";
import type { Service } from "./service.js";
import type { Question, Reply } from "./worker.js";

export type Fault = Pick<ErrorDetails, "message"> & Partial<ErrorDetails>;

const worker = new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
const waiting = new Map<number, (reply: Reply) => void>();
let nextId = 0;
let breakdown: ErrorDetails | undefined;

/** Some question is unanswered. */
export const isBusy = signal(false);

function settle(reply: Reply): void {
  waiting.get(reply.id)?.(reply);
  waiting.delete(reply.id);
  isBusy.value = waiting.size > 0;
}

worker.addEventListener("message", (event: MessageEvent<Reply>) => settle(event.data));
worker.addEventListener("error", () => {
  breakdown = { code: "", path: "", message: "the core could not start; reload the page" };
  for (const id of waiting.keys()) {
    settle({ id, fault: breakdown });
  }
});

/** Rejects with a Fault. */
export function ask<Method extends keyof Service>(
  method: Method,
  ...args: Parameters<Service[Method]>
): Promise<Awaited<ReturnType<Service[Method]>>> {
  if (breakdown) {
    return Promise.reject(breakdown);
  }
  const question: Question = { id: nextId++, method, args };
  return new Promise((resolve, reject) => {
    waiting.set(question.id, (reply) =>
      "fault" in reply ? reject(reply.fault) : resolve(reply.result as never),
    );
    isBusy.value = true;
    worker.postMessage(question);
  });
}
