/** The core runs here, so that no file, however large, freezes the page. */
import { AnyshapeError, type ErrorDetails, load } from "anyshape";
import { Service } from "./service.js";

export interface Question {
  id: number;
  method: keyof Service;
  args: unknown[];
}

export type Reply = { id: number; result: unknown } | { id: number; fault: ErrorDetails };

const service = load().then((anyshape) => new Service(anyshape));

async function reply({ id, method, args }: Question): Promise<Reply> {
  try {
    const target = await service;
    return { id, result: await Reflect.apply(target[method], target, args) };
  } catch (error) {
    const message = error instanceof Error ? error.message : String(error);
    return { id, fault: error instanceof AnyshapeError ? error.toJSON() : { code: "", path: "", message } };
  }
}

addEventListener("message", async (event: MessageEvent<Question>) => postMessage(await reply(event.data)));
